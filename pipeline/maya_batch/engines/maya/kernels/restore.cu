// Copies snapshots [planes, rows, WIDTH] to the pool [planes, slots, WIDTH], in place.
KERNEL restore(
    T* pool, const T* snapshots, const int* targets, int* done, int slots, int planes, int rows) {
  long long at = thread_index() * 8, plane = at / WIDTH / rows;
  if (at == 0) done[0] = 1;
  if (plane >= planes) return;
  long long slot = plane * slots + targets[at / WIDTH % rows];
  *reinterpret_cast<Pack<T>*>(pool + slot * WIDTH + at % WIDTH) = fetch(snapshots + at);
}
