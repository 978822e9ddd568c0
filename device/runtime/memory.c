// Allocating memory of every kind, and asking what kind a pointer is.
#include "device/runtime/private.h"

// What rows get on every GPU so far. It suits textures too.
#define PITCH_ALIGNMENT 512

// The Driver API refuses to allocate nothing, where the runtime API gives a null pointer.
#define BEGIN_ALLOCATION(pointer, size)                                                            \
  RUNTIME_NOT_NULL(pointer);                                                                       \
  *(pointer) = NULL;                                                                               \
  if (!(size))                                                                                     \
  return cudaSuccess

static cudaError_t allocated(ResourceKind kind, CUresult result, void **pointer, size_t size) {
  RUNTIME_REQUIRE(result != CUDA_ERROR_OUT_OF_MEMORY, result, "%zu bytes were asked for", size);
  return runtime_acquire(kind, result, pointer);
}

static const Driver *driver(void) { return runtime_current()->driver; }

static cudaError_t cudaMalloc(void **pointer, size_t size) {
  BEGIN_ALLOCATION(pointer, size);
  CUresult result = driver()->cuMemAlloc_v2((CUdeviceptr *)pointer, size);
  return allocated(RESOURCE_MEMORY, result, pointer, size);
}

static cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
  RUNTIME_REQUIRE(size, cudaErrorInvalidValue, "the size is 0");
  BEGIN_ALLOCATION(pointer, size);
  CUresult result = driver()->cuMemAllocManaged((CUdeviceptr *)pointer, size, flags);
  return allocated(RESOURCE_MEMORY, result, pointer, size);
}

// It goes with the stream's device.
static cudaError_t allocated_in(CUstream stream, CUresult result, void **pointer, size_t size) {
  Device *device = runtime_current()->device;
  const DeviceContext *owner =
      result || device_count(device) == 1 ? NULL : runtime_stream_context(stream);
  if (!owner)
    return allocated(RESOURCE_ORDERED, result, pointer, size);
  runtime_track(RESOURCE_ORDERED, *pointer, runtime_primary(owner->ordinal));
  return cudaSuccess;
}

static cudaError_t cudaMallocAsync(void **pointer, size_t size, CUstream stream) {
  BEGIN_ALLOCATION(pointer, size);
  CUresult result = driver()->cuMemAllocAsync((CUdeviceptr *)pointer, size, runtime_stream(stream));
  return allocated_in(stream, result, pointer, size);
}

static cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, CUmemoryPool pool,
                                           CUstream stream) {
  BEGIN_ALLOCATION(pointer, size);
  CUresult result =
      driver()->cuMemAllocFromPoolAsync((CUdeviceptr *)pointer, size, pool, runtime_stream(stream));
  return allocated_in(stream, result, pointer, size);
}

// With unified addressing, all pinned memory is mapped.
static cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags) {
  BEGIN_ALLOCATION(pointer, size);
  return allocated(RESOURCE_PINNED, driver()->cuMemHostAlloc(pointer, size, flags), pointer, size);
}

static cudaError_t cudaMallocHost(void **pointer, size_t size) {
  return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t runtime_allocate_rows(void **pointer, size_t *pitch, struct cudaExtent extent) {
  size_t size = 0;
  *pitch = (extent.width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
  RUNTIME_REQUIRE(*pitch >= extent.width && g_size_checked_mul(&size, *pitch, extent.height) &&
                      g_size_checked_mul(&size, size, extent.depth),
                  cudaErrorMemoryAllocation, "the size overflows");
  return cudaMalloc(pointer, size);
}

static cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  RUNTIME_NOT_NULL(pitch);
  return runtime_allocate_rows(pointer, pitch, (struct cudaExtent){width, height, 1});
}

static cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitched, struct cudaExtent extent) {
  RUNTIME_NOT_NULL(pitched);
  *pitched = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
  return runtime_allocate_rows(&pitched->ptr, &pitched->pitch, extent);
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
  if (!pointer)
    return cudaSuccess;
  const DeviceContext *owner = NULL;
  ResourceKind kind = RESOURCE_MEMORY;
  RUNTIME_TRY(runtime_forget(&kind, pointer, &owner));
  CUresult result = driver()->cuMemFreeAsync((CUdeviceptr)pointer, runtime_stream(stream));
  if (result != CUDA_SUCCESS && owner)
    runtime_track(kind, pointer, owner);
  return runtime_result(result);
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

enum cudaMemoryType runtime_memory_type(const void *pointer) {
  unsigned type = 0, is_managed = FALSE;
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                  CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void *values[] = {&type, &is_managed};
  driver()->cuPointerGetAttributes(G_N_ELEMENTS(wanted), wanted, values, (CUdeviceptr)pointer);
  return is_managed ? cudaMemoryTypeManaged : type; // The APIs number host and device alike.
}

// CUDA 12's struct ends before the reserved fields.
static cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                            const void *pointer) {
  RUNTIME_NOT_NULL(attributes);
  attributes->type = runtime_memory_type(pointer);
  attributes->device = attributes->type ? runtime_pointer_device(pointer) : cudaInvalidDeviceId;
  attributes->devicePointer = NULL;
  attributes->hostPointer = attributes->type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
  if (attributes->type == cudaMemoryTypeUnregistered)
    return cudaSuccess;
  // The CPU device maps registered memory only once it is asked to.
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
