// A block per row: add to the residual stream, then RMSNorm, or LayerNorm when CENTRED.
// `per_seat` [seats, width] is added too, unless `seats` is 0.
KERNEL add_norm(
    const T* x, const T* delta, const T* weight, const T* bias, const T* per_seat,
    T* total, T* normed, int width, int seats, float eps) {
  int column = threadIdx.x * 8;
  long long at = (long long)blockIdx.x * width + column;
  bool live = column < width;

  Eight row = {};
  if (live) {
    row = load(x + at);
    Eight change = load(delta + at);
    EACH(i) row[i] += change[i];
    if (seats) {
      change = load(per_seat + (long long)(blockIdx.x % seats) * width + column);
      EACH(i) row[i] += change[i];
    }
    store(total + at, row);
  }

  if (CENTRED) {
    float sum = 0;
    EACH(i) sum += row[i];
    float mean = block_sum(sum) / width;
    if (live) EACH(i) row[i] -= mean;
  }
  float squares = 0;
  EACH(i) squares += row[i] * row[i];
  float scale = rsqrtf(block_sum(squares) / width + eps);

  if (live) {
    Eight gain = load(weight + column), shift = {};
    if (CENTRED) shift = load(bias + column);
    EACH(i) row[i] = row[i] * scale * gain[i] + shift[i];
    store(normed + at, row);
  }
}
