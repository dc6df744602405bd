// A block of 256 threads draws one of a row's 2048 classes, without sorting them.
//
// The best class after noise is the answer if fewer than k classes have a higher logit. If not,
// no class at or below its logit is in the top k either, so those go and the next best is tried.
KERNEL draw(
    const T* logits, const unsigned* keys, const float* temperature, const int* top_k, int* codes) {
  int row = blockIdx.x, first = threadIdx.x * 8;
  Eight z = load(logits + (long long)row * 2048 + first), noisy;
  EACH(i) {
    unsigned x = keys[row] + (first + i) * 0x9E3779B9u;  // the hash of draws.gumbel
    x = (x ^ (x >> 16)) * 0x85EBCA6Bu;
    x = (x ^ (x >> 13)) * 0xC2B2AE35u;
    z[i] /= temperature[row];
    noisy[i] = z[i] - logf(-logf(((x >> 9) + 0.5f) * 0x1p-23f));
  }

  struct Best { float noisy, z; int code; };
  auto better = [](Best a, Best b) {
    return b.noisy > a.noisy || (b.noisy == a.noisy && b.code < a.code) ? b : a;
  };
  __shared__ Best of_warp[8];
  const float lowest = __int_as_float(0xff800000);
  Best best;
  float higher;
  do {
    best = {lowest, -lowest, 0};  // stays if every logit is NaN, and then ends the loop
    EACH(i) best = better(best, {noisy[i], z[i], first + i});
    for (int reach = 16; reach; reach /= 2) {
      auto across = [&](auto value) { return __shfl_xor_sync(~0u, value, reach); };
      best = better(best, {across(best.noisy), across(best.z), across(best.code)});
    }
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = best;
    __syncthreads();
    best = of_warp[0];
    for (int warp = 1; warp < 8; warp++) best = better(best, of_warp[warp]);

    higher = 0;
    EACH(i) {
      if (z[i] > best.z) higher += 1;
      else noisy[i] = lowest;
    }
    higher = block_sum(higher);
  } while (higher >= max(top_k[row], 1));
  if (threadIdx.x == 0) codes[row] = best.code;
}
