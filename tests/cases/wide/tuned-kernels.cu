// needs: cpu
// The shapes that tuned kernels have: shuffle reductions, butterflies and register tiles.
#include "../device/support.cuh"
__device__ int warp_sum(int value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    value += __shfl_down_sync(~0u, value, offset);
  return value;
}
__global__ void reduce(const int *in, int *total, int count) {
  __shared__ int partial[32];
  int sum = 0, lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    sum += in[i];
  sum = warp_sum(sum);
  if (lane == 0)
    partial[warp] = sum;
  __syncthreads();
  if (warp == 0 && (sum = warp_sum(lane < blockDim.x / warpSize ? partial[lane] : 0), lane == 0))
    atomicAdd(total, sum);
}
// A shuffle from a lane that does not take part gives 0.
__global__ void count_lanes(int *out) {
  int sum = warp_sum(1);
  if (threadIdx.x == 0)
    *out = sum;
}
__global__ void warp_per_row(const int *in, int *out, int rows, int width) {
  int first = (int)(blockIdx.x * blockDim.x + threadIdx.x) / 32;
  for (int row = first; row < rows; row += gridDim.x * blockDim.x / 32) {
    int sum = 0;
    for (int i = threadIdx.x % 32; i < width; i += 32)
      sum += in[row * width + i];
    out[row] = __shfl_sync(~0u, warp_sum(sum), 0);
  }
}
__global__ void bitonic_sort(int *keys, int count) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  tile[t] = keys[t];
  for (int size = 2; size <= count; size *= 2)
    for (int gap = size / 2; gap > 0; gap /= 2) {
      __syncthreads();
      if ((t ^ gap) > t && (tile[t] > tile[t ^ gap]) == !(t & size)) {
        int kept = tile[t];
        tile[t] = tile[t ^ gap], tile[t ^ gap] = kept;
      }
    }
  __syncthreads();
  keys[t] = tile[t];
}
constexpr int N = 64;
__global__ void register_tiles(const float *a, const float *b, float *c) {
  __shared__ float4 left[N][2], right[8][N / 4];
  int t = threadIdx.x, x = t % 16, y = t / 16 * 8;
  float sums[8][4] = {};
  for (int step = 0; step < N; step += 8) {
    left[t / 2][t % 2] = *(const float4 *)&a[t / 2 * N + step + t % 2 * 4];
    right[t / 16][x] = *(const float4 *)&b[(step + t / 16) * N + x * 4];
    __syncthreads();
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 8; i++)
        for (int j = 0; j < 4; j++)
          sums[i][j] += ((float *)left[y + i])[k] * ((float *)&right[k][x])[j];
    __syncthreads();
  }
  for (int i = 0; i < 8; i++)
    *(float4 *)&c[(y + i) * N + x * 4] = {sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
}
int main() {
  int *in = zeros<int>(5000), *out = zeros<int>(128);
  for (int i = 0; i < 5000; i++)
    in[i] = i;
  reduce<<<3, 256>>>(in, out, 5000);
  compare("reduction", out, 1, [](int) { return 4999 * 2500; });
  count_lanes<<<1, 20>>>(out);
  compare("part of a warp", out, 1, [](int) { return 20; });
  warp_per_row<<<2, 96>>>(in, out, 50, 100);
  compare("rows", out, 50, [](int row) { return 10000 * row + 4950; });
  for (int i = 0; i < 128; i++)
    out[i] = i * 37 % 128;
  bitonic_sort<<<1, 128>>>(out, 128);
  compare("sort", out, 128, [](int i) { return i; });
  float *a = zeros<float>(N * N), *b = zeros<float>(N * N), *c = zeros<float>(N * N);
  for (int i = 0; i < N * N; i++)
    a[i] = i % 7, b[i] = i % 11;
  register_tiles<<<1, 128>>>(a, b, c);
  compare("product", c, N * N, [&](int i) {
    float sum = 0;
    for (int k = 0; k < N; k++)
      sum += a[i / N * N + k] * b[k * N + i % N];
    return sum;
  });
}
