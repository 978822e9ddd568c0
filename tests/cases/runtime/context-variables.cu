// What holds for a context from cuCtxCreate on any one device, so the GPU check runs this too.
#include <cuda.h>

__device__ int counter = 5;
__global__ void add(int by) { printf("%d\n", counter += by); }

int main() {
  add<<<1, 1>>>(100);
  cudaDeviceSynchronize();
  CUdevice device;
  CUcontext mine, found;
  cuCtxGetDevice(&device);
#if CUDA_VERSION >= 13000
  cuCtxCreate(&mine, nullptr, 0, device);
#else
  cuCtxCreate(&mine, 0, device);
#endif
  void *memory;
  cudaMalloc(&memory, 4);
  add<<<1, 1>>>(1);
  cudaDeviceSynchronize();
  cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_CONTEXT, (CUdeviceptr)memory);
  printf("in it: %d\n", found == mine);
  cuCtxDestroy(mine);
  add<<<1, 1>>>(1);
}
