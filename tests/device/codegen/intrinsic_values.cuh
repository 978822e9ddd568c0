// The arguments and results of test_intrinsic_values.py. Each thread is one row of arguments.
#include <initializer_list>
#include <random>
#include <type_traits>

typedef unsigned long long Bits;

enum Kind { INTEGER, HALF, BFLOAT16, FLOAT, DOUBLE, KINDS };
constexpr int places = 4, edges = 16;
__device__ Bits arguments[KINDS][places][ROWS];

const Bits edge_bits[][edges] = {
    {0, 1, ~0ull, 2, 31, 32, 0x7fff, 0x8000, 0x7fffffff, 0x80000000, 0x80008000, 0x7f7f7f7f, 0x80808080, 2049, 1ull << 63, 0x1010000000000001},
    {0, 0x8000, 0x3c00, 0xbc00, 0x7c00, 0xfc00, 0x7e01, 0xfe00, 1, 0x8001, 0x7bff, 0xfbff, 0x3800, 0x3e00, 0xc100, 0x0400},
    {0, 0x8000, 0x3f80, 0xbf80, 0x7f80, 0xff80, 0x7fc1, 0xffc0, 1, 0x8001, 0x7f7f, 0xff7f, 0x3f00, 0x3fc0, 0xc020, 0x0080}};
const double edge_reals[edges] = {0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 65520, 1e-40, -0x1p-25, 3.4e38, -0x1p31, 0.5, 1.5, -2.5, 0x1.002000001p0};

// The first rows hold every pair of edge values as their first two arguments. The rest are random.
Bits choose(Kind kind, int place, int row, Bits random) {
  bool is_edge = row < 2 * edges * edges;
  int edge = (place == 0 ? row : place == 1 ? row / edges : random) % edges;
  if (kind == INTEGER)
    return is_edge ? edge_bits[kind][edge] : (long long)random >> row % 2 * random % 64;
  if (kind < FLOAT)
    return is_edge ? edge_bits[kind][edge] * 0x10001 : random;
  double real = is_edge ? edge_reals[edge] : ldexp((double)(long long)random, (int)(random % 48) - 90);
  return kind == FLOAT ? __builtin_bit_cast(unsigned, (float)real) : __builtin_bit_cast(Bits, real);
}

template <class T, class... Choices> constexpr bool is_one_of = (std::is_same_v<T, Choices> || ...);

__device__ unsigned row() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T> __device__ T argument(int place) {
  constexpr Kind kind = is_one_of<T, __half, __half2>                   ? HALF
                        : is_one_of<T, __nv_bfloat16, __nv_bfloat162> ? BFLOAT16
                        : is_one_of<T, float>                         ? FLOAT
                        : is_one_of<T, double>                        ? DOUBLE
                                                                      : INTEGER;
  static_assert(sizeof(T) <= sizeof(Bits));
  return *(T *)&arguments[kind][place][row()];
}

// A result's bits, or a hash where it has several parts. All NaNs of float and double are alike.
struct Result {
  Bits bits;

  template <class T> __device__ void add(T value) {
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
  static Bits chosen[KINDS][places][ROWS];
  std::mt19937_64 random;
  for (int kind = 0; kind < KINDS; kind++)
    for (int place = 0; place < places; place++)
      for (int row = 0; row < ROWS; row++)
        chosen[kind][place][row] = choose((Kind)kind, place, row, random());
  cudaMemcpyToSymbol(arguments, chosen, sizeof chosen);
  Result *results;
  cudaMallocManaged(&results, count * ROWS * sizeof *results);
  cudaMemset(results, 0, count * ROWS * sizeof *results);
  for (auto kernel : kernels)
    kernel<<<ROWS / 256, 256>>>(results);
  int status = cudaDeviceSynchronize();
  fwrite(results, sizeof *results, count * ROWS, stdout);
  return status;
}
