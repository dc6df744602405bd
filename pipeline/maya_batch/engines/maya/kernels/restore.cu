// Copies snapshots [planes, rows, width] into the pool [planes, slots, width], in place.
int rows = snapshots_shape[2], width = snapshots_shape[3];
long long at = thread_index() * 8, plane = at / width / rows;
if (at == 0) done[0] = 1;
if (plane >= snapshots_shape[0] * snapshots_shape[1]) return;
long long slot = plane * pool_shape[2] + slots[at / width % rows];
*reinterpret_cast<Pack<T>*>(const_cast<T*>(pool) + slot * width + at % width) = fetch(snapshots + at);
