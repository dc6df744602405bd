// Causal attention within a frame. `first` holds the projections of a group's first pass,
// [in_first * seats, 3 * WIDTH], and `later0`.. one position each. The queries are the last positions.
KERNEL attend_levels(
    const T* first, const T* later0, const T* later1, const T* later2, const T* later3,
    const T* later4, const T* later5, const T* later6,
    T* out, int seats, int in_first, int positions, int queries) {
  constexpr int LANES = WIDTH / HEADS / 8;
  constexpr int STRIP = WIDTH / 8 < 32 ? WIDTH / 8 : 32, STRIPS = WIDTH / 8 / STRIP;

  // Neighbouring warps take the same columns for successive queries, so they share keys in L1.
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  int query = index / STRIP % queries;
  unsigned strip = index / STRIP / queries;
  int seat = strip / STRIPS, column = (strip % STRIPS * STRIP + index % STRIP) * 8;
  if (seat >= seats) return;

  int own = positions - queries + query;
  long long offset = (long long)seat * 3 * WIDTH + column, stride = (long long)seats * 3 * WIDTH;
  auto row = [&](int position) {
    int k = position - in_first;
    if (k < 0) return first + position * stride + offset;
    return (k < 4 ? (k < 2 ? (k ? later1 : later0) : (k == 2 ? later2 : later3))
                  : (k == 4 ? later4 : k == 5 ? later5 : later6)) + offset;
  };

  Attending<LANES> head;
  head.start(row(own));
  for (int position = 0; position <= own; position += 4) {
    Pack<T> keys[4], values[4];
    #pragma unroll
    for (int u = 0; u < 4; u++) {
      const T* from = row(min(position + u, own));
      keys[u] = fetch(from + WIDTH);
      values[u] = fetch(from + 2 * WIDTH);
    }
    head.see(keys, values, own + 1 - position);
  }
  head.finish(out + ((long long)query * seats + seat) * WIDTH + column);
}
