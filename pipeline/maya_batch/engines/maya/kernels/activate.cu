// GELU of each value; or, when GATED, SiLU of a row's first half times its second.
int width = GATED ? x_shape[1] / 2 : x_shape[1];
long long at = thread_index() * 8;
if (at >= (long long)x_shape[0] * width) return;

Eight value;
if (GATED) {
  const T* from = x + at + at / width * width;
  value = load(from);
  Eight up = load(from + width);
  EACH(i) value[i] = __fdividef(value[i], 1 + __expf(-value[i])) * up[i];
} else {
  value = load(x + at);
  EACH(i) value[i] *= 0.5f + 0.5f * erff(value[i] * 0.70710678f);
}
store(out + at, value);
