// The arguments and results of test_intrinsic_values.py. Each thread is one row of arguments.
#include <initializer_list>
#include <type_traits>

typedef unsigned long long Bits;

// The first rows hold every pair of these as their first two arguments. The other rows are random.
constexpr unsigned edges = 16;
__device__ const Bits half_edges[edges] = {0, 0x8000, 0x3c00, 0xbc00, 0x7c00, 0xfc00, 0x7e01, 0xfe00, 1, 0x8001, 0x7bff, 0xfbff, 0x3800, 0x3e00, 0xc100, 0x0400};
__device__ const Bits bfloat16_edges[edges] = {0, 0x8000, 0x3f80, 0xbf80, 0x7f80, 0xff80, 0x7fc1, 0xffc0, 1, 0x8001, 0x7f7f, 0xff7f, 0x3f00, 0x3fc0, 0xc020, 0x0080};
__device__ const double real_edges[edges] = {0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 65520, 1e-40, -0x1p-25, 3.4e38, -0x1p31, 0.5, 1.5, -2.5, 0x1.002000001p0};
__device__ const Bits integer_edges[edges] = {0, 1, ~0ull, 2, 31, 32, 0x7fff, 0x8000, 0x7fffffff, 0x80000000, 0x80008000, 0x7f7f7f7f, 0x80808080, 2049, 1ull << 63, 0x1010000000000001};

__device__ unsigned row() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __noinline__ Bits random_bits(int place) {
  Bits bits = (row() * 8ull + place + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 29;
}

// Which edge value an argument takes, or -1.
__device__ int edge(int place) {
  if (row() >= 2 * edges * edges)
    return -1;
  return (place == 0 ? row() : place == 1 ? row() / edges : random_bits(place)) % edges;
}

template <class T> __device__ __noinline__ T argument(int place) {
  constexpr bool is_half = std::is_same_v<T, __half> || std::is_same_v<T, __half2>;
  constexpr bool is_bfloat16 = std::is_same_v<T, __nv_bfloat16> || std::is_same_v<T, __nv_bfloat162>;
  int which = edge(place);
  Bits bits = random_bits(place);
  if constexpr (std::is_floating_point_v<T>) {
    return which >= 0 ? real_edges[which] : ldexp((double)(long long)bits, (int)(bits % 48) - 90);
  } else {
    if (which >= 0 && (is_half || is_bfloat16))
      bits = (is_half ? half_edges : bfloat16_edges)[which] * 0x10001;
    else if (which >= 0)
      bits = integer_edges[which];
    else if (std::is_integral_v<T> && row() % 2)
      bits = (long long)bits >> bits % 64;
    T value = T();
    memcpy((void *)&value, &bits, sizeof value < sizeof bits ? sizeof value : sizeof bits);
    return value;
  }
}

// A result's bits, or a hash where it has several parts. All NaNs of float and double are alike.
struct Result {
  Bits bits;

  template <class T> __device__ __noinline__ void add(T value) {
    Bits words[(sizeof value + 7) / 8] = {};
    if constexpr (std::is_floating_point_v<T>)
      value = value == value ? value : NAN;
    memcpy(words, (void *)&value, sizeof value);
    for (Bits word : words)
      bits = bits * 0x100000001 + word;
  }
  __device__ void add(float2 value) { add(value.x), add(value.y); }
};

// `call, result` adds the call's result, if it has one.
template <class T> __device__ void operator,(const T &value, Result &result) { result.add(value); }

__device__ Result &at(Result *results, int place) { return results[place * ROWS + row()]; }

int run(int count, std::initializer_list<void (*)(Result *)> kernels) {
  Result *results;
  cudaMallocManaged(&results, count * ROWS * sizeof *results);
  cudaMemset(results, 0, count * ROWS * sizeof *results);
  for (auto kernel : kernels)
    kernel<<<ROWS / 256, 256>>>(results);
  int status = cudaDeviceSynchronize();
  fwrite(results, sizeof *results, count * ROWS, stdout);
  return status;
}
