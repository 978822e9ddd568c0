// The table of CUDA Driver API entry points through which Tandem reaches a device. A GPU's table is
// filled from libcuda, and the CPU device implements the same entries. No entry is optional.
//
// Each entry has the name of its exported symbol, and behaves as the Driver API reference says. Any
// thread may call any entry, once it has made a context current with cuCtxSetCurrent. Handles and
// addresses come straight from user code, so a bad one must give an error code and not a crash.
//
// The table holds the calls that Tandem makes, and those that a driver needs to be usable by
// itself. A driver exports more, which cells can call and which device_driver_symbol finds by name.
#pragma once
#include "cuda/tandem/driver_graph_types.h"

// The two structs for 3-D copies have the same layout. The peer form has contexts where the plain
// form has reserved fields.
typedef union {
  CUDA_MEMCPY3D plain;
  CUDA_MEMCPY3D_PEER peer;
} DriverPeerCopy;

// The lists are of X(name, parameters). Every entry returns a CUresult.
// clang-format off

// Called by the device, to find the driver's devices and to begin and end their contexts. A primary
// context is active from a retain until it is reset or its last reference is released.
#define DRIVER_LIFETIME_ENTRIES(X)                                                                 \
  X(cuInit, (unsigned flags))                                                                      \
  X(cuDeviceGetCount, (int *count))                                                                \
  X(cuDeviceGet, (CUdevice *device, int ordinal))                                                  \
  X(cuCtxCreate_v2, (CUcontext *context, unsigned flags, CUdevice device))                         \
  X(cuCtxDestroy_v2, (CUcontext context))                                                          \
  X(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device))                               \
  X(cuDevicePrimaryCtxReset_v2, (CUdevice device))                                                 \
  X(cuDevicePrimaryCtxRelease_v2, (CUdevice device))

// Called by the device when it opens, and by the runtime's device and context calls. A kernel's
// fault is returned by every later call that waits for, queries or queues work. cuCtxGetCurrent and
// cuCtxGetId are called before every runtime call, so they must be cheap.
#define DRIVER_CONTEXT_ENTRIES(X)                                                                  \
  X(cuDriverGetVersion, (int *version))                                                            \
  X(cuDeviceGetName, (char *name, int length, CUdevice device))                                    \
  X(cuDeviceGetUuid_v2, (CUuuid *uuid, CUdevice device))                                           \
  X(cuDeviceTotalMem_v2, (size_t *bytes, CUdevice device))                                         \
  X(cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice device))             \
  X(cuDevicePrimaryCtxSetFlags_v2, (CUdevice device, unsigned flags))                              \
  X(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *is_active))                \
  X(cuCtxGetCurrent, (CUcontext *context))                                                         \
  X(cuCtxSetCurrent, (CUcontext context))                                                          \
  X(cuCtxPushCurrent_v2, (CUcontext context))                                                      \
  X(cuCtxPopCurrent_v2, (CUcontext *context))                                                      \
  X(cuCtxGetDevice, (CUdevice *device))                                                            \
  X(cuCtxGetId, (CUcontext context, unsigned long long *id))                                       \
  X(cuCtxGetFlags, (unsigned *flags))                                                              \
  X(cuCtxSynchronize, (void))              /* Also flushes device printf output. */                \
  X(cuCtxGetLimit, (size_t *value, CUlimit limit))                                                 \
  X(cuCtxSetLimit, (CUlimit limit, size_t value))                                                  \
  X(cuCtxGetStreamPriorityRange, (int *least, int *greatest))

// Called by the runtime's peer calls. Access is from the current context to the peer's memory.
#define DRIVER_PEER_ENTRIES(X)                                                                     \
  X(cuDeviceCanAccessPeer, (int *can_access, CUdevice device, CUdevice peer))                      \
  X(cuDeviceGetP2PAttribute, (int *value, int attribute, CUdevice from, CUdevice to))              \
  X(cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags))                                       \
  X(cuCtxDisablePeerAccess, (CUcontext peer))

// Called by the device program, under its lock. The program waits for the device before it unloads
// a module. The reason for a failed load goes to the CU_JIT_ERROR_LOG_BUFFER option, and from there
// to the user. An image is a fatbin for a GPU, and a DriverImage for the CPU device.
#define DRIVER_MODULE_ENTRIES(X)                                                                   \
  X(cuModuleLoadData, (CUmodule *module, const void *image))                                       \
  X(cuModuleLoadDataEx, (CUmodule *module, const void *image, unsigned count,                      \
                         CUjit_option *options, void **values))                                    \
  X(cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name))                \
  X(cuModuleGetGlobal_v2, (CUdeviceptr *address, size_t *bytes, CUmodule module,                   \
                           const char *name))                                                      \
  X(cuModuleUnload, (CUmodule module))

// Called by the runtime's launch and function calls. Arguments are copied before a launch returns,
// and extra is always NULL. A shape beyond the limits is CUDA_ERROR_INVALID_VALUE. A cooperative
// launch is cuLaunchKernelEx with CU_LAUNCH_ATTRIBUTE_COOPERATIVE.
#define DRIVER_LAUNCH_ENTRIES(X)                                                                   \
  X(cuLaunchKernel, (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,       \
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,  \
                     CUstream stream, void **arguments, void **extra))                             \
  X(cuLaunchKernelEx, (const CUlaunchConfig *config, CUfunction function, void **arguments,        \
                       void **extra))                                                              \
  X(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *data))                            \
  X(cuFuncGetAttribute, (int *value, CUfunction_attribute attribute, CUfunction function))         \
  X(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value))          \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, CUfunction function,                \
                                                  int block_size, size_t shared_bytes))

// Called by the runtime's memory calls, and by the program for variables. Freeing waits for the
// device. For an address that it does not know, cuPointerGetAttributes succeeds and gives zeros.
#define DRIVER_MEMORY_ENTRIES(X)                                                                   \
  X(cuMemGetInfo_v2, (size_t *available, size_t *total))                                           \
  X(cuMemAlloc_v2, (CUdeviceptr *address, size_t bytes))                                           \
  X(cuMemAllocManaged, (CUdeviceptr *address, size_t bytes, unsigned flags))                       \
  X(cuMemFree_v2, (CUdeviceptr address))                                                           \
  X(cuMemAllocAsync, (CUdeviceptr *address, size_t bytes, CUstream stream))                        \
  X(cuMemFreeAsync, (CUdeviceptr address, CUstream stream))                                        \
  X(cuMemHostAlloc, (void **pointer, size_t bytes, unsigned flags))                                \
  X(cuMemFreeHost, (void *pointer))                                                                \
  X(cuMemHostGetFlags, (unsigned *flags, void *pointer))                                           \
  X(cuMemHostRegister_v2, (void *pointer, size_t bytes, unsigned flags))                           \
  X(cuMemHostUnregister, (void *pointer))                                                          \
  X(cuMemHostGetDevicePointer_v2, (CUdeviceptr *address, void *pointer, unsigned flags))           \
  X(cuPointerGetAttributes, (unsigned count, CUpointer_attribute *attributes, void **values,       \
                             CUdeviceptr address))

// Called by the runtime's copies and fills, and by the program for initial values. The runtime
// makes a blocking copy by following one of these with cuStreamSynchronize. The direction of a copy
// is inferred from its addresses, and pageable host memory has been read or written by the time
// that the call returns. The peer copies are ordered with all the work of their two contexts and of
// the current context.
#define DRIVER_COPY_ENTRIES(X)                                                                     \
  X(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream))              \
  X(cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *copy, CUstream stream))                              \
  X(cuMemcpyPeer, (CUdeviceptr to, CUcontext to_context, CUdeviceptr from,                         \
                   CUcontext from_context, size_t bytes))                                          \
  X(cuMemcpy3DPeer, (const CUDA_MEMCPY3D_PEER *copy))                                              \
  X(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t count, CUstream stream))         \
  X(cuMemsetD2D8Async, (CUdeviceptr to, size_t pitch, unsigned char value, size_t width,           \
                        size_t height, CUstream stream))                                           \
  X(cuMemsetD2D16Async, (CUdeviceptr to, size_t pitch, unsigned short value, size_t width,         \
                         size_t height, CUstream stream))                                          \
  X(cuMemsetD2D32Async, (CUdeviceptr to, size_t pitch, unsigned value, size_t width,               \
                         size_t height, CUstream stream))

// Called by the runtime's stream and event calls.
#define DRIVER_STREAM_ENTRIES(X)                                                                   \
  X(cuStreamCreateWithPriority, (CUstream *stream, unsigned flags, int priority))                  \
  X(cuStreamDestroy_v2, (CUstream stream))                                                         \
  X(cuStreamGetCtx, (CUstream stream, CUcontext *context))                                         \
  X(cuStreamGetFlags, (CUstream stream, unsigned *flags))                                          \
  X(cuStreamGetPriority, (CUstream stream, int *priority))                                         \
  X(cuStreamQuery, (CUstream stream))                                                              \
  X(cuStreamSynchronize, (CUstream stream))                                                        \
  X(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags))                           \
  X(cuEventCreate, (CUevent *event, unsigned flags))                                               \
  X(cuEventDestroy_v2, (CUevent event))                                                            \
  X(cuEventRecord, (CUevent event, CUstream stream))                                               \
  X(cuEventQuery, (CUevent event))                                                                 \
  X(cuEventSynchronize, (CUevent event))                                                           \
  X(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent end))

// Called by the runtime's array, texture and surface calls.
#define DRIVER_TEXTURE_ENTRIES(X)                                                                  \
  X(cuArray3DCreate_v2, (CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *descriptor))               \
  X(cuArray3DGetDescriptor_v2, (CUDA_ARRAY3D_DESCRIPTOR *descriptor, CUarray array))               \
  X(cuArrayDestroy, (CUarray array))                                                               \
  X(cuTexObjectCreate, (CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,                  \
                        const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view))   \
  X(cuTexObjectDestroy, (CUtexObject texture))                                                     \
  X(cuSurfObjectCreate, (CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource))               \
  X(cuSurfObjectDestroy, (CUsurfObject surface))

// Called by the runtime's calls that tune a GPU and change no result. The CPU device only checks
// their arguments.
#define DRIVER_HINT_ENTRIES(X)                                                                     \
  X(cuCtxGetCacheConfig, (int *preference))                                                        \
  X(cuCtxSetCacheConfig, (int preference))                                                         \
  X(cuCtxResetPersistingL2Cache, (void))                                                           \
  X(cuMemPrefetchAsync, (CUdeviceptr address, size_t bytes, CUdevice to, CUstream stream))         \
  X(cuMemAdvise, (CUdeviceptr address, size_t bytes, int advice, CUdevice device))                 \
  X(cuStreamAttachMemAsync, (CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags))  \
  X(cuStreamSetAttribute, (CUstream stream, CUlaunchAttributeID attribute, const void *value))     \
  X(cuProfilerStart, (void))                                                                       \
  X(cuProfilerStop, (void))

// Called by the runtime's memory pool calls.
#define DRIVER_POOL_ENTRIES(X)                                                                     \
  X(cuDeviceGetDefaultMemPool, (CUmemoryPool *pool, CUdevice device))                              \
  X(cuDeviceGetMemPool, (CUmemoryPool *pool, CUdevice device))                                     \
  X(cuDeviceSetMemPool, (CUdevice device, CUmemoryPool pool))                                      \
  X(cuMemPoolCreate, (CUmemoryPool *pool, const CUmemPoolProps *properties))                       \
  X(cuMemPoolDestroy, (CUmemoryPool pool))                                                         \
  X(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value))        \
  X(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value))        \
  X(cuMemPoolSetAccess, (CUmemoryPool pool, const CUmemAccessDesc *access, size_t count))          \
  X(cuMemPoolTrimTo, (CUmemoryPool pool, size_t bytes))                                            \
  X(cuMemAllocFromPoolAsync, (CUdeviceptr *address, size_t bytes, CUmemoryPool pool,               \
                              CUstream stream))

// Called by the runtime's capture and callback calls. A captured launch can make the program build
// a kernel or allocate a variable, so the program relaxes the capture mode while it does that.
#define DRIVER_CAPTURE_ENTRIES(X)                                                                  \
  X(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode))                          \
  X(cuStreamEndCapture, (CUstream stream, CUgraph *graph))                                         \
  X(cuStreamGetCaptureInfo_v2, (CUstream stream, CUstreamCaptureStatus *status, uint64_t *id,      \
                                CUgraph *graph, const CUgraphNode **after, size_t *count))         \
  X(cuStreamUpdateCaptureDependencies, (CUstream stream, CUgraphNode *after, size_t count,         \
                                        unsigned flags))                                           \
  X(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *mode))                                \
  X(cuEventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags))                      \
  X(cuStreamAddCallback, (CUstream stream, CUstreamCallback callback, void *data, unsigned flags))

// Called by the runtime's graph calls. One thread at a time may use a graph. The runtime keeps a
// module loaded while a graph may hold its kernel.
#define DRIVER_GRAPH_ENTRIES(X)                                                                    \
  X(cuGraphCreate, (CUgraph *graph, unsigned flags))                                               \
  X(cuGraphClone, (CUgraph *clone, CUgraph graph))                                                 \
  X(cuGraphDestroy, (CUgraph graph))                                                               \
  X(cuGraphAddKernelNode_v2, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,          \
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *parameters))            \
  X(cuGraphAddMemcpyNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,             \
                           size_t count, const CUDA_MEMCPY3D *copy, CUcontext context))            \
  X(cuGraphAddMemsetNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,             \
                           size_t count, const CUDA_MEMSET_NODE_PARAMS *parameters,                \
                           CUcontext context))                                                     \
  X(cuGraphAddHostNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, \
                         const CUDA_HOST_NODE_PARAMS *parameters))                                 \
  X(cuGraphAddChildGraphNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,         \
                               size_t count, CUgraph child))                                       \
  X(cuGraphAddEmptyNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,              \
                          size_t count))                                                           \
  X(cuGraphAddEventRecordNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,        \
                                size_t count, CUevent event))                                      \
  X(cuGraphAddEventWaitNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,          \
                              size_t count, CUevent event))                                        \
  X(cuGraphAddMemAllocNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,           \
                             size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *parameters))                \
  X(cuGraphAddMemFreeNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,            \
                            size_t count, CUdeviceptr address))                                    \
  X(cuGraphAddDependencies, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,        \
                             size_t count))                                                        \
  X(cuGraphRemoveDependencies, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,     \
                                size_t count))                                                     \
  X(cuGraphDestroyNode, (CUgraphNode node))                                                        \
  X(cuGraphGetNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count))                           \
  X(cuGraphGetRootNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count))                       \
  X(cuGraphGetEdges, (CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count))           \
  X(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType *type))                                 \
  X(cuGraphChildGraphNodeGetGraph, (CUgraphNode node, CUgraph *child))                             \
  X(cuGraphKernelNodeGetParams_v2, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *parameters))        \
  X(cuGraphKernelNodeSetParams_v2, (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *parameters))  \
  X(cuGraphInstantiateWithFlags, (CUgraphExec *executable, CUgraph graph,                          \
                                  unsigned long long flags))                                       \
  X(cuGraphExecKernelNodeSetParams_v2, (CUgraphExec executable, CUgraphNode node,                  \
                                        const CUDA_KERNEL_NODE_PARAMS *parameters))                \
  X(cuGraphExecUpdate_v2, (CUgraphExec executable, CUgraph graph,                                  \
                           CUgraphExecUpdateResultInfo *result))                                   \
  X(cuGraphUpload, (CUgraphExec executable, CUstream stream))                                      \
  X(cuGraphLaunch, (CUgraphExec executable, CUstream stream))                                      \
  X(cuGraphExecDestroy, (CUgraphExec executable))

#define DRIVER_ENTRIES(X) DRIVER_LIFETIME_ENTRIES(X) DRIVER_WORKING_ENTRIES(X)
#define DRIVER_WORKING_ENTRIES(X)                                                                  \
  DRIVER_CONTEXT_ENTRIES(X) DRIVER_MODULE_ENTRIES(X) DRIVER_LAUNCH_ENTRIES(X)                      \
  DRIVER_MEMORY_ENTRIES(X) DRIVER_COPY_ENTRIES(X) DRIVER_STREAM_ENTRIES(X)                         \
  DRIVER_TEXTURE_ENTRIES(X) DRIVER_HINT_ENTRIES(X) DRIVER_POOL_ENTRIES(X)                          \
  DRIVER_CAPTURE_ENTRIES(X) DRIVER_GRAPH_ENTRIES(X) DRIVER_PEER_ENTRIES(X)
// clang-format on

#define DRIVER_FIELD(name, parameters) CUresult(*name) parameters;

typedef struct {
  DRIVER_ENTRIES(DRIVER_FIELD)
} Driver;

// The configuration for cuLaunchKernelEx that means the same as these arguments of cuLaunchKernel.
static inline CUlaunchConfig driver_launch_config(unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                                  unsigned block_x, unsigned block_y,
                                                  unsigned block_z, unsigned shared_bytes,
                                                  CUstream stream) {
  CUlaunchConfig config = {.gridDimX = grid_x,
                           .gridDimY = grid_y,
                           .gridDimZ = grid_z,
                           .blockDimX = block_x,
                           .blockDimY = block_y,
                           .blockDimZ = block_z,
                           .sharedMemBytes = shared_bytes,
                           .hStream = stream};
  return config;
}
