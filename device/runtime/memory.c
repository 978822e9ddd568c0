// The runtime API's calls that allocate and free memory, and that describe a pointer.
#include "device/runtime/entries.h"
#include "device/runtime/errors.h"
#include "device/runtime/queries.h"
#include "device/runtime/resources.h"

// The pitch alignment of every GPU so far. It is sufficient for textures too.
#define PITCH_ALIGNMENT 512

// A size of 0 is an error in the Driver API, but the runtime API returns a null pointer for it.
#define BEGIN_ALLOCATION(pointer, size)                                                            \
  RUNTIME_NOT_NULL(pointer);                                                                       \
  *(pointer) = NULL;                                                                               \
  if (!(size))                                                                                     \
  return cudaSuccess

static cudaError_t check_size(CUresult result, size_t size) {
  RUNTIME_REQUIRE(result != CUDA_ERROR_OUT_OF_MEMORY, result, "%zu bytes were asked for", size);
  return cudaSuccess;
}

static cudaError_t acquire(ResourceKind kind, CUresult result, void **pointer, size_t size) {
  RUNTIME_TRY(check_size(result, size));
  return runtime_acquire(kind, result, pointer);
}

static const Driver *driver(void) { return runtime_current()->driver; }

static cudaError_t cudaMalloc(void **pointer, size_t size) {
  BEGIN_ALLOCATION(pointer, size);
  CUresult result = driver()->cuMemAlloc_v2((CUdeviceptr *)pointer, size);
  return acquire(RESOURCE_MEMORY, result, pointer, size);
}

static cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
  RUNTIME_REQUIRE(size, cudaErrorInvalidValue, "the size is 0");
  BEGIN_ALLOCATION(pointer, size);
  CUresult result = driver()->cuMemAllocManaged((CUdeviceptr *)pointer, size, flags);
  return acquire(RESOURCE_MEMORY, result, pointer, size);
}

static cudaError_t acquire_ordered(CUstream stream, CUresult result, void **pointer, size_t size) {
  RUNTIME_TRY(check_size(result, size));
  return runtime_acquire_ordered(stream, result, pointer);
}

static cudaError_t cudaMallocAsync(void **pointer, size_t size, CUstream stream) {
  BEGIN_ALLOCATION(pointer, size);
  CUresult result = driver()->cuMemAllocAsync((CUdeviceptr *)pointer, size, runtime_stream(stream));
  return acquire_ordered(stream, result, pointer, size);
}

static cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, CUmemoryPool pool,
                                           CUstream stream) {
  BEGIN_ALLOCATION(pointer, size);
  CUresult result =
      driver()->cuMemAllocFromPoolAsync((CUdeviceptr *)pointer, size, pool, runtime_stream(stream));
  return acquire_ordered(stream, result, pointer, size);
}

// With unified addressing, all pinned memory is mapped.
static cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags) {
  BEGIN_ALLOCATION(pointer, size);
  return acquire(RESOURCE_PINNED, driver()->cuMemHostAlloc(pointer, size, flags), pointer, size);
}

static cudaError_t cudaMallocHost(void **pointer, size_t size) {
  return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

static cudaError_t allocate_rows(void **pointer, size_t *pitch, struct cudaExtent extent) {
  size_t size = 0;
  *pitch = (extent.width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
  RUNTIME_REQUIRE(*pitch >= extent.width && g_size_checked_mul(&size, *pitch, extent.height) &&
                      g_size_checked_mul(&size, size, extent.depth),
                  cudaErrorMemoryAllocation, "the size overflows");
  return cudaMalloc(pointer, size);
}

static cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  RUNTIME_NOT_NULL(pitch);
  return allocate_rows(pointer, pitch, (struct cudaExtent){width, height, 1});
}

static cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitched, struct cudaExtent extent) {
  RUNTIME_NOT_NULL(pitched);
  *pitched = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
  return allocate_rows(&pitched->ptr, &pitched->pitch, extent);
}

static cudaError_t free_as(ResourceKind kind, void *pointer, const char *allocators) {
  cudaError_t result = pointer ? runtime_release(kind, pointer) : cudaSuccess;
  RUNTIME_REQUIRE(result != cudaErrorInvalidValue, result,
                  "%p did not come from %s, or was freed already", pointer, allocators);
  return result;
}

static cudaError_t cudaFree(void *pointer) {
  return free_as(RESOURCE_MEMORY, pointer, "cudaMalloc or cudaMallocManaged");
}

static cudaError_t cudaFreeHost(void *pointer) {
  return free_as(RESOURCE_PINNED, pointer, "cudaMallocHost or cudaHostAlloc");
}

static cudaError_t cudaFreeAsync(void *pointer, CUstream stream) {
  return pointer ? runtime_release_async(pointer, stream) : cudaSuccess;
}

static cudaError_t cudaHostRegister(void *pointer, size_t size, unsigned flags) {
  return runtime_acquire(RESOURCE_REGISTERED, driver()->cuMemHostRegister_v2(pointer, size, flags),
                         &pointer);
}

static cudaError_t cudaHostUnregister(void *pointer) {
  return runtime_release(RESOURCE_REGISTERED, pointer);
}

static cudaError_t cudaHostGetDevicePointer(void **address, void *pointer, unsigned flags) {
  return RUNTIME_DRIVER(cuMemHostGetDevicePointer_v2, (CUdeviceptr *)address, pointer, flags);
}

static cudaError_t cudaHostGetFlags(unsigned *flags, void *pointer) {
  return RUNTIME_DRIVER(cuMemHostGetFlags, flags, pointer);
}

static cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
  size_t unwanted = 0;
  return RUNTIME_DRIVER(cuMemGetInfo_v2, available ? available : &unwanted,
                        total ? total : &unwanted);
}

// The reserved fields are not written, because CUDA 12's struct ends before them.
static cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                            const void *pointer) {
  RUNTIME_NOT_NULL(attributes);
  attributes->type = runtime_memory_type(pointer);
  attributes->device = attributes->type ? runtime_pointer_device(pointer) : cudaInvalidDeviceId;
  attributes->devicePointer = NULL;
  attributes->hostPointer = attributes->type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
  if (attributes->type == cudaMemoryTypeUnregistered)
    return cudaSuccess;
  // The CPU device maps registered memory only when it is asked for the device pointer.
  if (attributes->type == cudaMemoryTypeHost &&
      !driver()->cuMemHostGetDevicePointer_v2((CUdeviceptr *)&attributes->devicePointer,
                                              (void *)pointer, 0))
    return cudaSuccess;
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
  void *value = &attributes->devicePointer;
  return RUNTIME_DRIVER(cuPointerGetAttributes, 1, &wanted, &value, (CUdeviceptr)pointer);
}

const RuntimeEntry runtime_memory_entries[] = {
    RUNTIME_ENTRY(cudaMalloc),
    RUNTIME_ENTRY(cudaMallocManaged),
    RUNTIME_ENTRY(cudaMallocAsync),
    RUNTIME_ENTRY(cudaMallocFromPoolAsync),
    RUNTIME_ENTRY(cudaHostAlloc),
    RUNTIME_ENTRY(cudaMallocHost),
    RUNTIME_ENTRY(cudaMallocPitch),
    RUNTIME_ENTRY(cudaMalloc3D),
    RUNTIME_ENTRY(cudaFree),
    RUNTIME_ENTRY(cudaFreeHost),
    RUNTIME_ENTRY(cudaFreeAsync),
    RUNTIME_ENTRY(cudaHostRegister),
    RUNTIME_ENTRY(cudaHostUnregister),
    RUNTIME_ENTRY(cudaHostGetDevicePointer),
    RUNTIME_ENTRY(cudaHostGetFlags),
    RUNTIME_ENTRY(cudaMemGetInfo),
    RUNTIME_ENTRY(cudaPointerGetAttributes),
    {NULL},
};
