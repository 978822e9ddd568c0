// The kernel that is edited. START is replaced by a new number each time, to defeat any cache.
extern "C" __global__ void edited(int n, const float *a, float *c) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = START;
  for (int t = 0; t < n; t += 16) {
    left[y][x] = a[row * n + t + x];
    right[y][x] = a[(t + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; k++)
      sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}
