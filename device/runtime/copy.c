// Copying and filling ranges of bytes.
#include "device/runtime/graph.h"

static cudaError_t check_side(const void *pointer, gboolean is_device, const char *side) {
  RUNTIME_REQUIRE(pointer, cudaErrorInvalidValue, "the %s is null", side);
  // A GPU knows the memory that a graph allocates only while the graph runs.
  RUNTIME_REQUIRE(!is_device || runtime_is_capturing(runtime_current()) ||
                      runtime_memory_type(pointer) != cudaMemoryTypeUnregistered,
                  cudaErrorInvalidValue, "the %s, %p, is not device memory", side, pointer);
  return cudaSuccess;
}

// The driver goes by the addresses alone, so it would take a freed pointer for host memory.
cudaError_t runtime_check_direction(const void *to, const void *from, enum cudaMemcpyKind kind) {
  RUNTIME_REQUIRE(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection,
                  "%d is not a cudaMemcpyKind", kind);
  gboolean is_within_device = kind == cudaMemcpyDeviceToDevice;
  RUNTIME_TRY(check_side(to, is_within_device || kind == cudaMemcpyHostToDevice, "destination"));
  return check_side(from, is_within_device || kind == cudaMemcpyDeviceToHost, "source");
}

cudaError_t runtime_wait(cudaError_t queued) {
  return queued ? queued : RUNTIME_DRIVER(cuStreamSynchronize, runtime_stream(NULL));
}

static cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size,
                                   enum cudaMemcpyKind kind, CUstream stream) {
  if (!size && kind <= cudaMemcpyDefault)
    return cudaSuccess;
  RUNTIME_TRY(runtime_check_direction(to, from, kind));
  CUresult result = runtime_current()->driver->cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from,
                                                             size, runtime_stream(stream));
  RUNTIME_REQUIRE(result != CUDA_ERROR_INVALID_VALUE, result,
                  "%zu bytes from %p to %p do not lie within their allocations", size, from, to);
  return runtime_result(result);
}

static gboolean is_device_memory_here(const void *pointer) {
  return runtime_memory_type(pointer) == cudaMemoryTypeDevice &&
         runtime_pointer_context(pointer) == runtime_context();
}

cudaError_t runtime_wait_unless_on_device(cudaError_t queued, const void *to, const void *from) {
  return is_device_memory_here(to) && is_device_memory_here(from) && !runtime_syncs_copies()
             ? queued
             : runtime_wait(queued);
}

static cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
  RUNTIME_TRY(runtime_await_owner(to));
  RUNTIME_TRY(runtime_await_owner(from));
  cudaError_t queued = cudaMemcpyAsync(to, from, size, kind, NULL);
  return kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault
             ? runtime_wait_unless_on_device(queued, to, from)
             : runtime_wait(queued);
}

static cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                       size_t size, CUstream stream) {
  RUNTIME_TRY(runtime_check_device(to_device));
  RUNTIME_TRY(runtime_check_device(from_device));
  return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream);
}

static cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device,
                                  size_t size) {
  PeerCopy copy = {to, from};
  RUNTIME_TRY(runtime_place_peer_copy(&copy, to_device, from_device));
  RUNTIME_TRY(runtime_begin_peer_copy(&copy));
  return runtime_end_peer_copy(&copy,
                               cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, NULL));
}

cudaError_t runtime_check_symbol_copy(enum cudaMemcpyKind kind, gboolean is_to_symbol) {
  RUNTIME_REQUIRE(kind != cudaMemcpyHostToHost &&
                      kind != (is_to_symbol ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice),
                  cudaErrorInvalidMemcpyDirection, "the %s is on the device",
                  is_to_symbol ? "destination" : "source");
  return cudaSuccess;
}

static cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                           size_t offset, enum cudaMemcpyKind kind,
                                           CUstream stream) {
  RUNTIME_TRY(runtime_check_symbol_copy(kind, TRUE));
  void *to = NULL;
  RUNTIME_TRY(runtime_find_symbol(symbol, offset, size, &to));
  return cudaMemcpyAsync(to, from, size, kind, stream);
}

static cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size,
                                             size_t offset, enum cudaMemcpyKind kind,
                                             CUstream stream) {
  RUNTIME_TRY(runtime_check_symbol_copy(kind, FALSE));
  void *from = NULL;
  RUNTIME_TRY(runtime_find_symbol(symbol, offset, size, &from));
  return cudaMemcpyAsync(to, from, size, kind, stream);
}

static cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size,
                                      size_t offset, enum cudaMemcpyKind kind) {
  return runtime_wait(cudaMemcpyToSymbolAsync(symbol, from, size, offset, kind, NULL));
}

static cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                        enum cudaMemcpyKind kind) {
  return runtime_wait(cudaMemcpyFromSymbolAsync(to, symbol, size, offset, kind, NULL));
}

static cudaError_t cudaMemsetAsync(void *to, int value, size_t size, CUstream stream) {
  if (!size)
    return cudaSuccess;
  CUresult result = runtime_current()->driver->cuMemsetD8Async((CUdeviceptr)to, value, size,
                                                               runtime_stream(stream));
  RUNTIME_REQUIRE(result != CUDA_ERROR_INVALID_VALUE, result,
                  "%zu bytes at %p do not lie within one allocation of device memory", size, to);
  return runtime_result(result);
}

static cudaError_t cudaMemset(void *to, int value, size_t size) {
  RUNTIME_TRY(runtime_await_owner(to));
  return runtime_wait_unless_on_device(cudaMemsetAsync(to, value, size, NULL), to, to);
}

const RuntimeEntry runtime_copy_entries[] = {
    RUNTIME_ENTRY(cudaMemcpy),
    RUNTIME_ENTRY(cudaMemcpyAsync),
    RUNTIME_ENTRY(cudaMemcpyPeer),
    RUNTIME_ENTRY(cudaMemcpyPeerAsync),
    RUNTIME_ENTRY(cudaMemcpyToSymbol),
    RUNTIME_ENTRY(cudaMemcpyToSymbolAsync),
    RUNTIME_ENTRY(cudaMemcpyFromSymbol),
    RUNTIME_ENTRY(cudaMemcpyFromSymbolAsync),
    RUNTIME_ENTRY(cudaMemset),
    RUNTIME_ENTRY(cudaMemsetAsync),
    {NULL},
};
