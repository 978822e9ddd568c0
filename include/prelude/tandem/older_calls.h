// Runtime calls as they were before CUDA 13, which books and most existing programs still use.
#pragma once

#if CUDART_VERSION >= 13000
namespace __tandem {
inline cudaMemLocation location_of(int __device) {
  return {__device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice,
          __device};
}
} // namespace __tandem

inline cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, int device,
                                        cudaStream_t stream = 0) {
  return cudaMemPrefetchAsync(pointer, bytes, __tandem::location_of(device), 0, stream);
}
inline cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, cudaMemoryAdvise advice,
                                 int device) {
  return cudaMemAdvise(pointer, bytes, advice, __tandem::location_of(device));
}
inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
#endif
