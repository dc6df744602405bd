// A block per row: add to the residual stream, then RMSNorm, or LayerNorm when CENTRED.
// `per_seat` is added too where it is as wide as a row. `weight` stands in for unused inputs.
int width = x_shape[1], column = threadIdx.x * 8;
long long at = (long long)blockIdx.x * width + column;
bool live = column < width;

Eight row = {};
if (live) {
  row = load(x + at);
  Eight change = load(delta + at);
  EACH(i) row[i] += change[i];
  if (per_seat_ndim == 2) {
    change = load(per_seat + (long long)(blockIdx.x % per_seat_shape[0]) * width + column);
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
float scale = rsqrtf(block_sum(squares) / width + __int_as_float(EPS_BITS));

if (live) {
  Eight gain = load(weight + column), shift = {};
  if (CENTRED) shift = load(bias + column);
  EACH(i) row[i] = row[i] * scale * gain[i] + shift[i];
  store(normed + at, row);
}
