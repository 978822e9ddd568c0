// The Driver API's calls that make a handle. They come here on a GPU too, so that what a cell
// leaves is freed with the rest.
#include "device/runtime/private.h"

#define DRIVER runtime_current()->driver

static CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                                   unsigned element_size) {
  if (!pitch || !width || !height || (element_size != 4 && element_size != 8 && element_size != 16))
    return CUDA_ERROR_INVALID_VALUE;
  struct cudaExtent extent = {width, height, 1};
  return (CUresult)runtime_allocate_rows((void **)address, pitch, extent);
}

#define MAKING_ENTRIES(X)                                                                          \
  X(cuMemAlloc_v2, MEMORY, made, (CUdeviceptr * made, size_t size), (made, size))                  \
  X(cuMemAllocManaged, MEMORY, made, (CUdeviceptr * made, size_t size, unsigned flags),            \
    (made, size, flags))                                                                           \
  X(cuMemHostAlloc, PINNED, made, (void **made, size_t size, unsigned flags), (made, size, flags)) \
  X(cuMemHostRegister_v2, REGISTERED, &start, (void *start, size_t size, unsigned flags),          \
    (start, size, flags))                                                                          \
  X(cuMemPoolCreate, POOL, made, (CUmemoryPool * made, const CUmemPoolProps *properties),          \
    (made, properties))                                                                            \
  X(cuStreamCreateWithPriority, STREAM, made, (CUstream * made, unsigned flags, int priority),     \
    (made, flags, priority))                                                                       \
  X(cuEventCreate, EVENT, made, (CUevent * made, unsigned flags), (made, flags))                   \
  X(cuArray3DCreate_v2, ARRAY, made, (CUarray * made, const CUDA_ARRAY3D_DESCRIPTOR *shape),       \
    (made, shape))                                                                                 \
  X(cuTexObjectCreate, TEXTURE, made,                                                              \
    (CUtexObject * made, const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *sampling,    \
     const CUDA_RESOURCE_VIEW_DESC *view),                                                         \
    (made, resource, sampling, view))                                                              \
  X(cuSurfObjectCreate, SURFACE, made, (CUsurfObject * made, const CUDA_RESOURCE_DESC *resource),  \
    (made, resource))
#define X(name, kind, handle_address, parameters, arguments)                                       \
  static CUresult name parameters {                                                                \
    return (CUresult)runtime_acquire(RESOURCE_##kind, DRIVER->name arguments, handle_address);     \
  }
MAKING_ENTRIES(X)
#undef X

#define X(name, ...) RUNTIME_ENTRY(name),
const RuntimeEntry runtime_making_entries[] = {
    RUNTIME_ENTRY(cuMemAllocPitch_v2),
    MAKING_ENTRIES(X){NULL},
};
#undef X
