// Shared by every kernel. Threads move eight values at a time, and compute in float32.

#define KERNEL extern "C" __global__ void

// The 16-bit types, written out because NVIDIA's and MLX's headers take seconds to compile.
struct float16 {
  unsigned short bits;
  float16() = default;
  __device__ explicit float16(float x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
  __device__ explicit operator float() const {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
};

struct bfloat16 {
  unsigned short bits;
  bfloat16() = default;
  __device__ explicit bfloat16(float x) {  // to nearest, ties to even
    unsigned word = __float_as_uint(x);
    bits = x == x ? (word + 0x7fff + (word >> 16 & 1)) >> 16 : 0x7fff;
  }
  __device__ explicit operator float() const { return __uint_as_float(unsigned(bits) << 16); }
};

using float32 = float;

template <typename T> struct alignas(16) Pack { T values[8]; };

struct Eight {
  float values[8];
  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }
};

#define EACH(i) _Pragma("unroll") for (int i = 0; i < 8; i++)

template <typename T> __device__ inline Pack<T> fetch(const T* from) {
  return *reinterpret_cast<const Pack<T>*>(from);
}

template <typename T> __device__ inline Eight widen(const Pack<T>& pack) {
  Eight wide;
  EACH(i) wide[i] = float(pack.values[i]);
  return wide;
}

template <typename T> __device__ inline Eight load(const T* from) { return widen(fetch(from)); }

template <typename T> __device__ inline void store(T* to, const Eight& wide) {
  Pack<T> pack;
  EACH(i) pack.values[i] = T(wide[i]);
  *reinterpret_cast<Pack<T>*>(to) = pack;
}

__device__ inline long long thread_index() {
  return (long long)blockIdx.x * blockDim.x + threadIdx.x;
}

// A team is LANES neighbouring threads of a warp, LANES being a power of two.
template <int LANES> __device__ inline unsigned team_mask() {
  return 0xffffffffu >> (32 - LANES) << (threadIdx.x % 32 / LANES * LANES);
}

template <int LANES> __device__ inline float team_sum(float value) {
  unsigned team = team_mask<LANES>();
  #pragma unroll
  for (int reach = LANES / 2; reach; reach /= 2) value += __shfl_xor_sync(team, value, reach);
  return value;
}

// The sum over a block of whole warps, added in a fixed order so that it repeats exactly.
__device__ inline float block_sum(float value) {
  __shared__ float partial[32];
  value = team_sum<32>(value);
  __syncthreads();
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  float total = 0;
  for (int warp = 0; warp < blockDim.x / 32; warp++) total += partial[warp];
  return total;
}

// One query's attention, taken in four positions at a time. A team of LANES threads shares a head.
template <int LANES> struct Attending {
  Eight query, sum = {};
  float peak = -1e30f, mass = 0;

  template <typename T> __device__ void start(const T* from) {
    query = load(from);
    EACH(i) query[i] *= rsqrtf(8.0f * LANES);
  }

  // Only the first `count` of the four are real; the others must still be finite.
  template <typename T>
  __device__ void see(const Pack<T> (&keys)[4], const Pack<T> (&values)[4], int count) {
    float scores[4], top = peak;
    #pragma unroll
    for (int u = 0; u < 4; u++) {
      float dot = 0;
      EACH(i) dot += query[i] * float(keys[u].values[i]);
      dot = team_sum<LANES>(dot);
      scores[u] = u < count ? dot : -1e30f;
      top = fmaxf(top, scores[u]);
    }
    raise_peak(top);
    #pragma unroll
    for (int u = 0; u < 4; u++) {
      float weight = __expf(scores[u] - peak);
      mass += weight;
      EACH(i) sum[i] += weight * float(values[u].values[i]);
    }
  }

  __device__ void absorb(const Eight& other_sum, float other_peak, float other_mass) {
    raise_peak(fmaxf(peak, other_peak));
    float weight = __expf(other_peak - peak);
    mass += weight * other_mass;
    EACH(i) sum[i] += weight * other_sum[i];
  }

  template <typename T> __device__ void finish(T* to) {
    float scale = 1 / mass;
    EACH(i) sum[i] *= scale;
    store(to, sum);
  }

  __device__ void raise_peak(float top) {
    float fade = __expf(peak - top);
    peak = top;
    mass *= fade;
    EACH(i) sum[i] *= fade;
  }
};
