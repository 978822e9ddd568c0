// The loop could be waiting for another thread, but each iteration reads a new value. So the lanes
// that leave it early wait for lane 0, whatever that lane read in an earlier block.
// needs: cpu
__global__ void count(int *out) {
  __shared__ int counter;
  if (threadIdx.x == 0) counter = 5;
  __syncwarp();
  for (int i = 0; i < (threadIdx.x == 0 ? 1 + blockIdx.x % 2 : 0); i++)
    if (atomicAdd(&counter, 1) == -1) break;
  if (threadIdx.x == 1) out[blockIdx.x] = *(volatile int *)&counter;
}

int main() {
  int *out, early = 0;
  cudaMallocManaged(&out, 64 * sizeof(int));
  count<<<64, 32>>>(out);
  cudaDeviceSynchronize();
  for (int i = 0; i < 64; i++) early += out[i] != 6 + i % 2;
  printf("%d blocks read the counter early\n", early);
  cudaFree(out);
}
