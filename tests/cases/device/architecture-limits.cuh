// Prints the limits that --arch gives the device, and runs a block with all the shared memory that
// those limits allow.
#include <cstdio>

__global__ void use_last_byte(int *out, int bytes) {
  extern __shared__ char shared[];
  if (threadIdx.x == 0)
    shared[bytes - 1] = 42;
  __syncthreads();
  if (threadIdx.x == 63)
    *out = shared[bytes - 1];
}

void print_limits() {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  printf("multiprocessor: %d threads, %d blocks, %zu KiB\n", device.maxThreadsPerMultiProcessor,
         device.maxBlocksPerMultiProcessor, device.sharedMemPerMultiprocessor / 1024);
  printf("block: %zu KiB, %zu KiB reserved\n", device.sharedMemPerBlockOptin / 1024,
         device.reservedSharedMemPerBlock / 1024);

  int bytes = (int)device.sharedMemPerBlockOptin, *out, small = 0, large = 0;
  const cudaFuncAttribute limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  printf("one byte more: %s\n",
         cudaGetErrorName(cudaFuncSetAttribute(use_last_byte, limit, bytes + 1)));
  cudaGetLastError();
  cudaFuncSetAttribute(use_last_byte, limit, bytes);
  cudaMallocManaged(&out, sizeof *out);
  use_last_byte<<<1, 64, bytes>>>(out, bytes);
  cudaDeviceSynchronize();
  printf("all of it: %s, %d\n", cudaGetErrorName(cudaGetLastError()), *out);
  cudaFree(out);

  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&small, use_last_byte, 256, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&large, use_last_byte, 256, bytes);
  printf("resident blocks of 256 threads: %d, or %d with all of it\n", small, large);
}
