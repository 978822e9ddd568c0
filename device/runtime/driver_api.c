// The Driver API as host code calls it on the CPU device: its memory, stream and event functions,
// and enough of devices to get to them. Contexts are in contexts.c, and what makes a handle in
// driver_handles.c.
//
// Most names are the table's own or a runtime function's twin. These are the rest.
#include "device/runtime/private.h"

#include "device/driver/status.h"

#define DRIVER runtime_current()->driver

static CUresult cuInit(unsigned flags) { return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS; }

static CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  if (!device)
    return CUDA_ERROR_INVALID_VALUE;
  *device = ordinal;
  return runtime_check_device(ordinal) ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

static CUresult cuGetErrorString(CUresult code, const char **text) {
  if (text)
    *text = status_driver_name(code) ? status_description(code) : NULL;
  return text && *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult cuGetErrorName(CUresult code, const char **name) {
  if (name)
    *name = status_driver_name(code);
  return name && *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult wait_after(CUresult queued) {
  return queued ? queued : DRIVER->cuStreamSynchronize(runtime_stream(NULL));
}

static CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
  CUdeviceptr start = 0;
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                  CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void *values[] = {&start, size ? size : &(size_t){0}};
  DRIVER->cuPointerGetAttributes(G_N_ELEMENTS(wanted), wanted, values, address);
  if (base)
    *base = start;
  return start ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute,
                                      CUdeviceptr address) {
  if (runtime_memory_type((void *)address) == cudaMemoryTypeUnregistered)
    return CUDA_ERROR_INVALID_VALUE;
  gboolean is_for_device = attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
  if (is_for_device && !runtime_context_handle())
    return CUDA_ERROR_INVALID_CONTEXT;
  if (is_for_device) // Which maps registered memory.
    DRIVER->cuMemHostGetDevicePointer_v2(&(CUdeviceptr){0}, (void *)address, 0);
  CUresult result = DRIVER->cuPointerGetAttributes(1, &attribute, &value, address);
  if (result || !(is_for_device || attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER))
    return result;
  return *(void **)value ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, enum cudaMemcpyKind kind,
                     CUstream stream) {
  if (size && runtime_check_direction((void *)to, (void *)from, kind))
    return CUDA_ERROR_INVALID_VALUE;
  return DRIVER->cuMemcpyAsync(to, from, size, runtime_stream(stream));
}

// A failure shows in the copy that follows.
static void await_owners(CUdeviceptr to, CUdeviceptr from) {
  runtime_await_owner((void *)to);
  runtime_await_owner((void *)from);
}

#define COPIES(blocking, queued, kind)                                                             \
  static CUresult queued(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {         \
    return copy(to, from, size, kind, stream);                                                     \
  }                                                                                                \
  static CUresult blocking(CUdeviceptr to, CUdeviceptr from, size_t size) {                        \
    await_owners(to, from);                                                                        \
    return wait_after(copy(to, from, size, kind, NULL));                                           \
  }
COPIES(cuMemcpy, cuMemcpyAsync, cudaMemcpyDefault)
COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, cudaMemcpyHostToDevice)
COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, cudaMemcpyDeviceToHost)
COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, cudaMemcpyDeviceToDevice)

static CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                                  CUcontext from_context, size_t size, CUstream stream) {
  Device *device = runtime_current()->device;
  if (!device_find_context(device, to_context) || !device_find_context(device, from_context))
    return CUDA_ERROR_INVALID_CONTEXT;
  return copy(to, from, size, cudaMemcpyDeviceToDevice, stream);
}

static CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                             CUcontext from_context, size_t size) {
  Device *device = runtime_current()->device;
  PeerCopy between = {(void *)to, (void *)from, device_find_context(device, to_context),
                      device_find_context(device, from_context)};
  if (!between.to_context || !between.from_context)
    return CUDA_ERROR_INVALID_CONTEXT;
  cudaError_t queued = runtime_begin_peer_copy(&between);
  queued = queued ? queued : (cudaError_t)copy(to, from, size, cudaMemcpyDeviceToDevice, NULL);
  return (CUresult)runtime_end_peer_copy(&between, queued);
}

static CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *box) {
  return wait_after(DRIVER->cuMemcpy3DAsync_v2(box, runtime_stream(NULL)));
}

static CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *rows, CUstream stream) {
  if (!rows)
    return CUDA_ERROR_INVALID_VALUE;
#define SIDE(side)                                                                                 \
  .side##XInBytes = rows->side##XInBytes, .side##Y = rows->side##Y,                                \
  .side##MemoryType = rows->side##MemoryType, .side##Host = rows->side##Host,                      \
  .side##Device = rows->side##Device, .side##Array = rows->side##Array,                            \
  .side##Pitch = rows->side##Pitch
  CUDA_MEMCPY3D box = {SIDE(src), SIDE(dst), .WidthInBytes = rows->WidthInBytes,
                       .Height = rows->Height, .Depth = 1};
#undef SIDE
  return DRIVER->cuMemcpy3DAsync_v2(&box, runtime_stream(stream));
}

static CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *rows) {
  return wait_after(cuMemcpy2DAsync_v2(rows, NULL));
}

#define FILLS(bits, type)                                                                          \
  static CUresult cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t count,                 \
                                         CUstream stream) {                                        \
    return DRIVER->cuMemsetD2D##bits##Async(to, count * sizeof value, value, count, 1,             \
                                            runtime_stream(stream));                               \
  }                                                                                                \
  static CUresult cuMemsetD##bits##_v2(CUdeviceptr to, type value, size_t count) {                 \
    return wait_after(cuMemsetD##bits##Async(to, value, count, NULL));                             \
  }                                                                                                \
  static CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, type value, size_t width,   \
                                         size_t height) {                                          \
    return wait_after(                                                                             \
        DRIVER->cuMemsetD2D##bits##Async(to, pitch, value, width, height, runtime_stream(NULL)));  \
  }
FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
#define FILL_ENTRIES(bits)                                                                         \
  {"cuMemsetD" #bits "Async", cuMemsetD##bits##Async},                                             \
      {"cuMemsetD" #bits "_v2", cuMemsetD##bits##_v2}, {                                           \
    "cuMemsetD2D" #bits "_v2", cuMemsetD2D##bits##_v2                                              \
  }

const RuntimeEntry runtime_driver_entries[] = {
    RUNTIME_ENTRY(cuInit),
    RUNTIME_ENTRY(cuDeviceGet),
    RUNTIME_ENTRY(cuGetErrorName),
    RUNTIME_ENTRY(cuGetErrorString),
    RUNTIME_ENTRY(cuMemGetAddressRange_v2),
    RUNTIME_ENTRY(cuPointerGetAttribute),
    RUNTIME_ENTRY(cuMemcpy),
    RUNTIME_ENTRY(cuMemcpyAsync),
    RUNTIME_ENTRY(cuMemcpyHtoD_v2),
    RUNTIME_ENTRY(cuMemcpyHtoDAsync_v2),
    RUNTIME_ENTRY(cuMemcpyDtoH_v2),
    RUNTIME_ENTRY(cuMemcpyDtoHAsync_v2),
    RUNTIME_ENTRY(cuMemcpyDtoD_v2),
    RUNTIME_ENTRY(cuMemcpyDtoDAsync_v2),
    RUNTIME_ENTRY(cuMemcpyPeer),
    RUNTIME_ENTRY(cuMemcpyPeerAsync),
    RUNTIME_ENTRY(cuMemcpy2D_v2),
    {"cuMemcpy2DUnaligned_v2", cuMemcpy2D_v2},
    RUNTIME_ENTRY(cuMemcpy2DAsync_v2),
    RUNTIME_ENTRY(cuMemcpy3D_v2),
    FILL_ENTRIES(8),
    FILL_ENTRIES(16),
    FILL_ENTRIES(32),
    {NULL},
};

// Driver API functions that take the same arguments as a runtime function, and do the same. Those
// that make or release a handle are used on a GPU too, since the runtime keeps account of them.
static const struct {
  const char *name, *twin;
  gboolean is_for_gpu;
} twins[] = {
    {"cuMemAllocHost_v2", "cudaMallocHost", TRUE},
    {"cuMemAllocAsync", "cudaMallocAsync", TRUE},
    {"cuMemAllocFromPoolAsync", "cudaMallocFromPoolAsync", TRUE},
    {"cuStreamCreate", "cudaStreamCreateWithFlags", TRUE},
    {"cuMemFree_v2", "cudaFree", TRUE},
    {"cuMemFreeAsync", "cudaFreeAsync", TRUE},
    {"cuMemFreeHost", "cudaFreeHost", TRUE},
    {"cuMemHostUnregister", "cudaHostUnregister", TRUE},
    {"cuStreamDestroy_v2", "cudaStreamDestroy", TRUE},
    {"cuEventDestroy_v2", "cudaEventDestroy", TRUE},
    {"cuArrayDestroy", "cudaFreeArray", TRUE},
    {"cuTexObjectDestroy", "cudaDestroyTextureObject", TRUE},
    {"cuSurfObjectDestroy", "cudaDestroySurfaceObject", TRUE},
    {"cuMemPoolDestroy", "cudaMemPoolDestroy", TRUE},
    {"cuGraphDestroy", "cudaGraphDestroy", TRUE},
    {"cuGraphExecDestroy", "cudaGraphExecDestroy", TRUE},
    {"cuDeviceGetCount", "cudaGetDeviceCount"},
    {"cuMemPrefetchAsync_v2", "cudaMemPrefetchAsync_v2"},
    {"cuMemAdvise_v2", "cudaMemAdvise_v2"},
    {"cuEventElapsedTime_v2", "cudaEventElapsedTime"},
    // The table has these too, but not for per-thread default streams.
    {"cuStreamGetFlags", "cudaStreamGetFlags"},
    {"cuStreamGetPriority", "cudaStreamGetPriority"},
    {"cuStreamQuery", "cudaStreamQuery"},
    {"cuStreamSynchronize", "cudaStreamSynchronize"},
    {"cuStreamWaitEvent", "cudaStreamWaitEvent"},
    {"cuStreamAddCallback", "cudaStreamAddCallback"},
    {"cuStreamAttachMemAsync", "cudaStreamAttachMemAsync"},
    {"cuStreamSetAttribute", "cudaStreamSetAttribute"},
    {"cuLaunchHostFunc", "cudaLaunchHostFunc"},
    {"cuEventRecord", "cudaEventRecord"},
    {"cuEventRecordWithFlags", "cudaEventRecordWithFlags"},
};

const char *runtime_driver_twin(const char *name, gboolean is_gpu) {
  for (gsize i = 0; i < G_N_ELEMENTS(twins); i++)
    if (g_str_equal(twins[i].name, name) && (!is_gpu || twins[i].is_for_gpu))
      return twins[i].twin;
  return NULL;
}

// Modules and launches are left out: only cells can give the CPU device code.
void *runtime_driver_table_entry(const Driver *driver, const char *name) {
#define X(entry, parameters) {#entry, offsetof(Driver, entry)},
  static const struct {
    const char *name;
    gsize offset;
  } slots[] = {DRIVER_CONTEXT_ENTRIES(X) DRIVER_MEMORY_ENTRIES(X) DRIVER_COPY_ENTRIES(X)
                   DRIVER_STREAM_ENTRIES(X) DRIVER_TEXTURE_ENTRIES(X) DRIVER_HINT_ENTRIES(X)
                       DRIVER_POOL_ENTRIES(X) DRIVER_PEER_ENTRIES(X)};
#undef X
  for (gsize i = 0; i < G_N_ELEMENTS(slots); i++)
    if (g_str_equal(slots[i].name, name))
      return G_STRUCT_MEMBER(void *, driver, slots[i].offset);
  return NULL;
}
