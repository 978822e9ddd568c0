// args: -Xcc -w
// C++ leaves all of this undefined, and nvcc compiles it to what the programmer expects.
#include <climits>
#include <cstdio>

__device__ int taken;

__global__ void reserve() {
  int first;
  if (threadIdx.x % 32 == 0)
    first = atomicAdd(&taken, 32);
  first = __shfl_sync(~0u, first, 0);
  __syncthreads();
  if (threadIdx.x == 63)
    printf("taken %d, aligned %d\n", taken, first % 32 == 0);
}

struct Owner {
  int *held;
  __device__ ~Owner() {}
};
__device__ int mark(int *flags, int i) {
  if (i >= 2)
    return 1;
  flags[i] = 1;
}
__device__ Owner mark_third(int *flags) { flags[2] = 1; }

__global__ void forget_returns() {
  __shared__ int flags[3];
  flags[threadIdx.x] = 0;
  __syncthreads();
  mark(flags, threadIdx.x);
  mark_third(flags);
  __syncthreads();
  if (threadIdx.x == 0)
    printf("flags %d %d %d\n", flags[0], flags[1], flags[2]);
}

template <int bits> __device__ unsigned low_bits() { return (1u << bits) - 1; }
__device__ int to_int(float value) { return value; }

__global__ void constants() {
  int best = INFINITY;
  const unsigned all = (1u << warpSize) - 1;
  printf("%d %d %u %d\n", best, to_int(-1e20f), (unsigned)-1.f, (unsigned char)300.f);
  printf("%x %x %d %d\n", all, low_bits<32>(), -8 >> 40, abs(INT_MIN) < 0);
}

struct Node {
  int value;
  __device__ int value_or(int otherwise) { return this ? value : otherwise; }
};
__device__ int read_if(bool is_there, const int &value) { return is_there ? value : -1; }

__global__ void checks_stay(Node *none, int zero, int *out, const bool *truths) {
  out[0] = 7 / zero;
  printf("%d %d %d\n", none->value_or(5), read_if(zero, none->value), zero ? out[0] : 9);
  printf("%d %d\n", truths[0] ? 1 : 0, !truths[0]);
  printf("%d\n", new char[1ull << 40]() == nullptr);
}

int main() {
  char *bytes;
  cudaMalloc(&bytes, 8);
  cudaMemset(bytes, 2, 8);
  reserve<<<1, 64>>>();
  forget_returns<<<1, 3>>>();
  constants<<<1, 1>>>();
  checks_stay<<<1, 1>>>(nullptr, 0, (int *)bytes, (bool *)bytes + 4);
  cudaFree(bytes);
}
