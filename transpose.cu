#ifndef __CUDA_ARCH__
#include <curand_mtgp32_kernel.h>
#endif
constexpr int n = 100;
float *in;
float  *out;
float expected[n * n];
constexpr int padding = 1;
__global__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][32 + padding];
  int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x, y = threadIdx.y;
  if (left + x < n && top + y < n) tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  if (top + x < n && left + y < n) out[(left + y) * n + top + x] = tile[x][y];
}
void run() { transpose<<<dim3(4, 4), dim3(32, 32)>>>(in, out); }
