// The Driver API's calls that make or release a handle, and that only a GPU has. Each goes to the
// driver as it is. They come here first so that what a cell leaves is freed with the rest.
#include "device/runtime/graph.h"

#define JIT_OPTIONS CUjit_option *options, void **values
#define LIBRARY_OPTIONS JIT_OPTIONS, unsigned count, int *own, void **own_values, unsigned own_count
#define PASS_LIBRARY_OPTIONS options, values, count, own, own_values, own_count

// The handle comes back through the parameter `made`.
#define MAKING_ENTRIES(X)                                                                          \
  X(cuModuleLoad, MODULE, (CUmodule * made, const char *path), (made, path))                       \
  X(cuModuleLoadData, MODULE, (CUmodule * made, const void *image), (made, image))                 \
  X(cuModuleLoadDataEx, MODULE, (CUmodule * made, const void *image, unsigned count, JIT_OPTIONS), \
    (made, image, count, options, values))                                                         \
  X(cuModuleLoadFatBinary, MODULE, (CUmodule * made, const void *image), (made, image))            \
  X(cuLibraryLoadData, LIBRARY, (void **made, const void *image, LIBRARY_OPTIONS),                 \
    (made, image, PASS_LIBRARY_OPTIONS))                                                           \
  X(cuLibraryLoadFromFile, LIBRARY, (void **made, const char *path, LIBRARY_OPTIONS),              \
    (made, path, PASS_LIBRARY_OPTIONS))                                                            \
  X(cuLinkCreate_v2, LINKER, (unsigned count, JIT_OPTIONS, void **made),                           \
    (count, options, values, made))                                                                \
  X(cuGraphCreate, GRAPH, (CUgraph * made, unsigned flags), (made, flags))                         \
  X(cuGraphClone, GRAPH, (CUgraph * made, CUgraph graph), (made, graph))                           \
  X(cuGraphInstantiateWithFlags, GRAPH_EXEC, (CUgraphExec * made, CUgraph graph, guint64 flags),   \
    (made, graph, flags))                                                                          \
  X(cuGraphInstantiateWithParams, GRAPH_EXEC, (CUgraphExec * made, CUgraph graph, void *how),      \
    (made, graph, how))                                                                            \
  X(cuArrayCreate_v2, ARRAY, (CUarray * made, const void *shape), (made, shape))                   \
  X(cuMipmappedArrayCreate, MIPMAP,                                                                \
    (void **made, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels), (made, shape, levels))   \
  X(cuMemCreate, PHYSICAL, (guint64 * made, size_t size, const void *properties, guint64 flags),   \
    (made, size, properties, flags))                                                               \
  X(cuMemImportFromShareableHandle, PHYSICAL, (guint64 * made, void *shared, int type),            \
    (made, shared, type))
#define X(name, kind, parameters, arguments)                                                       \
  static CUresult name parameters {                                                                \
    CUresult result = ((__typeof__(&(name)))runtime_in_driver())arguments;                         \
    return (CUresult)runtime_acquire(RESOURCE_##kind, result, made);                               \
  }
MAKING_ENTRIES(X)
#undef X

#define RELEASING_ENTRIES(X)                                                                       \
  X(cuModuleUnload, MODULE)                                                                        \
  X(cuLibraryUnload, LIBRARY)                                                                      \
  X(cuLinkDestroy, LINKER)                                                                         \
  X(cuMipmappedArrayDestroy, MIPMAP)                                                               \
  X(cuMemRelease, PHYSICAL)
#define X(name, kind)                                                                              \
  static CUresult name(void *handle) { return (CUresult)runtime_release(RESOURCE_##kind, handle); }
RELEASING_ENTRIES(X)
#undef X

// libcudart would release these unseen, and they would be released again at the end.
static cudaError_t cudaLibraryUnload(void *library) {
  return runtime_release(RESOURCE_LIBRARY, library);
}

static cudaError_t cudaFreeMipmappedArray(void *mipmap) {
  return mipmap ? runtime_release(RESOURCE_MIPMAP, mipmap) : cudaSuccess;
}

static CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  CUresult result = RUNTIME_FORWARD(cuStreamBeginCapture_v2, stream, mode);
  if (result == CUDA_SUCCESS)
    runtime_count_capture(runtime_current(), runtime_stream(stream), +1);
  return result;
}

static CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  CUresult result = RUNTIME_FORWARD(cuStreamEndCapture, stream, graph);
  return (CUresult)runtime_conclude_capture(runtime_stream(stream), result, graph);
}

static CUresult cuMemAddressReserve(CUdeviceptr *start, size_t size, size_t alignment,
                                    CUdeviceptr wanted, guint64 flags) {
  CUresult result = RUNTIME_FORWARD(cuMemAddressReserve, start, size, alignment, wanted, flags);
  if (result == CUDA_SUCCESS)
    runtime_track_range(RESOURCE_ADDRESSES, *start, size);
  return result;
}

static CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset, guint64 physical,
                         guint64 flags) {
  CUresult result = RUNTIME_FORWARD(cuMemMap, start, size, offset, physical, flags);
  if (result == CUDA_SUCCESS)
    runtime_track_range(RESOURCE_MAPPING, start, size);
  return result;
}

static CUresult cuMemAddressFree(CUdeviceptr start, size_t size) {
  return runtime_release_range(RESOURCE_ADDRESSES, start, size);
}

static CUresult cuMemUnmap(CUdeviceptr start, size_t size) {
  return runtime_release_range(RESOURCE_MAPPING, start, size);
}

#define X(name, ...) RUNTIME_ENTRY(name),
const RuntimeEntry runtime_gpu_handle_entries[] = {
    RUNTIME_ENTRY(cudaLibraryUnload),
    RUNTIME_ENTRY(cudaFreeMipmappedArray),
    RUNTIME_ENTRY(cuStreamBeginCapture_v2),
    RUNTIME_ENTRY(cuStreamEndCapture),
    RUNTIME_ENTRY(cuMemAddressReserve),
    RUNTIME_ENTRY(cuMemMap),
    RUNTIME_ENTRY(cuMemAddressFree),
    RUNTIME_ENTRY(cuMemUnmap),
    MAKING_ENTRIES(X) RELEASING_ENTRIES(X){NULL},
};
#undef X
