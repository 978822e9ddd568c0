// The runtime API's calls that build graphs, node by node or by capturing a stream. The graphs are
// the driver's own, so on a GPU a capture also records what libraries launch.
#include "device/runtime/captures.h"
#include "device/runtime/copy.h"
#include "device/runtime/entries.h"
#include "device/runtime/errors.h"
#include "device/runtime/graph_kernels.h"
#include "device/runtime/pitched.h"
#include "device/runtime/pools.h"
#include "device/runtime/queries.h"
#include "device/runtime/resources.h"
#include "device/runtime/symbols.h"

#define DEPENDENCIES const CUgraphNode *after, size_t count
#define NEW_NODE CUgraphNode *node, CUgraph graph, DEPENDENCIES

static const Driver *driver(void) { return runtime_current()->driver; }

static cudaError_t cudaStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  stream = runtime_stream(stream);
  RUNTIME_REQUIRE(stream && stream != CU_STREAM_LEGACY, cudaErrorStreamCaptureUnsupported,
                  "the default stream cannot be captured");
  RUNTIME_TRY(RUNTIME_DRIVER(cuStreamBeginCapture_v2, stream, mode));
  runtime_add_capture(runtime_current(), stream);
  return cudaSuccess;
}

static cudaError_t cudaStreamEndCapture(CUstream stream, CUgraph *graph) {
  RUNTIME_NOT_NULL(graph);
  stream = runtime_stream(stream);
  return runtime_acquire_captured(stream, driver()->cuStreamEndCapture(stream, graph), graph);
}

static cudaError_t cudaStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status,
                                               uint64_t *id, CUgraph *graph,
                                               const CUgraphNode **after, size_t *count) {
  return RUNTIME_DRIVER(cuStreamGetCaptureInfo_v2, runtime_stream(stream), status, id, graph, after,
                        count);
}

static cudaError_t cudaStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  return cudaStreamGetCaptureInfo_v2(stream, status, NULL, NULL, NULL, NULL);
}

// CUDA 13 added an argument for edge data, which programmatic dependent launches use, to several
// calls. Only the default edge data is supported.
static cudaError_t check_default_edges(const cudaGraphEdgeData *edges, size_t count) {
  for (size_t i = 0; edges && i < count; i++)
    RUNTIME_REQUIRE(memcmp(&edges[i], &(cudaGraphEdgeData){0}, sizeof *edges) == 0,
                    cudaErrorNotSupported, "edges with ports or a type are not supported");
  return cudaSuccess;
}

static cudaError_t cudaStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status,
                                            uint64_t *id, CUgraph *graph, const CUgraphNode **after,
                                            const cudaGraphEdgeData **edges, size_t *count) {
  // This form of the driver's call fails if an edge has other than the default data. So every edge
  // that it gives has the default data, which is all zeros.
  static cudaGraphEdgeData default_edges[1 << 16];
  RUNTIME_REQUIRE(after || !edges, cudaErrorInvalidValue, "edge data comes with the dependencies");
  size_t found = 0;
  RUNTIME_TRY(cudaStreamGetCaptureInfo_v2(stream, status, id, graph, after, &found));
  RUNTIME_REQUIRE(!edges || found <= G_N_ELEMENTS(default_edges), cudaErrorNotSupported,
                  "edge data is given for up to %zu dependencies", G_N_ELEMENTS(default_edges));
  if (edges)
    *edges = default_edges;
  if (count)
    *count = found;
  return cudaSuccess;
}

static cudaError_t cudaStreamUpdateCaptureDependencies_12(CUstream stream, CUgraphNode *after,
                                                          size_t count, unsigned flags) {
  return RUNTIME_DRIVER(cuStreamUpdateCaptureDependencies, runtime_stream(stream), after, count,
                        flags);
}

static cudaError_t cudaStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *after,
                                                       const cudaGraphEdgeData *edges, size_t count,
                                                       unsigned flags) {
  RUNTIME_TRY(check_default_edges(edges, count));
  return cudaStreamUpdateCaptureDependencies_12(stream, after, count, flags);
}

static cudaError_t cudaThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  return RUNTIME_DRIVER(cuThreadExchangeStreamCaptureMode, mode);
}

static cudaError_t cudaGraphCreate(CUgraph *graph, unsigned flags) {
  return runtime_acquire(RESOURCE_GRAPH, driver()->cuGraphCreate(graph, flags), graph);
}

static cudaError_t cudaGraphClone(CUgraph *clone, CUgraph graph) {
  return runtime_acquire(RESOURCE_GRAPH, driver()->cuGraphClone(clone, graph), clone);
}

static cudaError_t cudaGraphDestroy(CUgraph graph) {
  return runtime_release(RESOURCE_GRAPH, graph);
}

static cudaError_t cudaGraphAddKernelNode(NEW_NODE, const struct cudaKernelNodeParams *parameters) {
  CUDA_KERNEL_NODE_PARAMS launch = {0};
  RUNTIME_TRY(runtime_convert_kernel_node(parameters, &launch));
  return RUNTIME_DRIVER(cuGraphAddKernelNode_v2, node, graph, after, count, &launch);
}

static cudaError_t cudaGraphKernelNodeSetParams(CUgraphNode node,
                                                const struct cudaKernelNodeParams *parameters) {
  CUDA_KERNEL_NODE_PARAMS launch = {0};
  RUNTIME_TRY(runtime_convert_kernel_node(parameters, &launch));
  return RUNTIME_DRIVER(cuGraphKernelNodeSetParams_v2, node, &launch);
}

static cudaError_t cudaGraphAddMemcpyNode(NEW_NODE, const struct cudaMemcpy3DParms *parameters) {
  RUNTIME_NOT_NULL(parameters);
  // The direction cannot be checked against memory that the graph is yet to allocate.
  struct cudaMemcpy3DParms undirected = *parameters;
  undirected.kind = MAX(undirected.kind, cudaMemcpyDefault);
  CUDA_MEMCPY3D copy = {0};
  RUNTIME_TRY(runtime_convert_copy(&undirected, &copy));
  // A GPU without concurrent managed access requires an explicit memory type for managed memory.
  if (runtime_memory_type((void *)copy.srcDevice) == cudaMemoryTypeManaged)
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  if (runtime_memory_type((void *)copy.dstDevice) == cudaMemoryTypeManaged)
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  return RUNTIME_DRIVER(cuGraphAddMemcpyNode, node, graph, after, count, &copy,
                        runtime_context_handle());
}

static cudaError_t cudaGraphAddMemcpyNode1D(NEW_NODE, void *to, const void *from, size_t size,
                                            enum cudaMemcpyKind kind) {
  struct cudaMemcpy3DParms parameters = {
      .srcPtr = {.ptr = (void *)from, .pitch = size, .xsize = size, .ysize = 1},
      .dstPtr = {.ptr = to, .pitch = size, .xsize = size, .ysize = 1},
      .extent = {size, 1, 1},
      .kind = kind};
  return cudaGraphAddMemcpyNode(node, graph, after, count, &parameters);
}

static cudaError_t cudaGraphAddMemcpyNodeToSymbol(NEW_NODE, const void *symbol, const void *from,
                                                  size_t size, size_t offset,
                                                  enum cudaMemcpyKind kind) {
  RUNTIME_TRY(runtime_check_symbol_copy(kind, TRUE));
  void *to = NULL;
  RUNTIME_TRY(runtime_find_symbol(symbol, offset, size, &to));
  return cudaGraphAddMemcpyNode1D(node, graph, after, count, to, from, size, kind);
}

static cudaError_t cudaGraphAddMemcpyNodeFromSymbol(NEW_NODE, void *to, const void *symbol,
                                                    size_t size, size_t offset,
                                                    enum cudaMemcpyKind kind) {
  RUNTIME_TRY(runtime_check_symbol_copy(kind, FALSE));
  void *from = NULL;
  RUNTIME_TRY(runtime_find_symbol(symbol, offset, size, &from));
  return cudaGraphAddMemcpyNode1D(node, graph, after, count, to, from, size, kind);
}

// The calls below take structs that have the same layout in the runtime API and the Driver API.

static cudaError_t cudaGraphAddMemsetNode(NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *parameters) {
  return RUNTIME_DRIVER(cuGraphAddMemsetNode, node, graph, after, count, parameters,
                        runtime_context_handle());
}

static cudaError_t cudaGraphAddHostNode(NEW_NODE, const CUDA_HOST_NODE_PARAMS *parameters) {
  return RUNTIME_DRIVER(cuGraphAddHostNode, node, graph, after, count, parameters);
}

static cudaError_t cudaGraphAddChildGraphNode(NEW_NODE, CUgraph child) {
  return RUNTIME_DRIVER(cuGraphAddChildGraphNode, node, graph, after, count, child);
}

static cudaError_t cudaGraphAddEmptyNode(NEW_NODE) {
  return RUNTIME_DRIVER(cuGraphAddEmptyNode, node, graph, after, count);
}

static cudaError_t cudaGraphAddEventRecordNode(NEW_NODE, CUevent event) {
  return RUNTIME_DRIVER(cuGraphAddEventRecordNode, node, graph, after, count, event);
}

static cudaError_t cudaGraphAddEventWaitNode(NEW_NODE, CUevent event) {
  return RUNTIME_DRIVER(cuGraphAddEventWaitNode, node, graph, after, count, event);
}

static cudaError_t cudaGraphAddMemAllocNode(NEW_NODE, CUDA_MEM_ALLOC_NODE_PARAMS *parameters) {
  RUNTIME_NOT_NULL(parameters);
  CUDA_MEM_ALLOC_NODE_PARAMS allocation = *parameters;
  RUNTIME_TRY(runtime_convert_location(&allocation.poolProps.location));
  g_autofree CUmemAccessDesc *access = NULL;
  RUNTIME_TRY(runtime_convert_access(allocation.accessDescs, allocation.accessDescCount, &access));
  allocation.accessDescs = access;
  RUNTIME_TRY(RUNTIME_DRIVER(cuGraphAddMemAllocNode, node, graph, after, count, &allocation));
  parameters->dptr = allocation.dptr;
  return cudaSuccess;
}

static cudaError_t cudaGraphAddMemFreeNode(NEW_NODE, void *pointer) {
  return RUNTIME_DRIVER(cuGraphAddMemFreeNode, node, graph, after, count, (CUdeviceptr)pointer);
}

static cudaError_t cudaGraphDestroyNode(CUgraphNode node) {
  return RUNTIME_DRIVER(cuGraphDestroyNode, node);
}

static cudaError_t cudaGraphAddDependencies_12(CUgraph graph, const CUgraphNode *from,
                                               const CUgraphNode *to, size_t count) {
  return RUNTIME_DRIVER(cuGraphAddDependencies, graph, from, to, count);
}

static cudaError_t cudaGraphAddDependencies(CUgraph graph, const CUgraphNode *from,
                                            const CUgraphNode *to, const cudaGraphEdgeData *edges,
                                            size_t count) {
  RUNTIME_TRY(check_default_edges(edges, count));
  return cudaGraphAddDependencies_12(graph, from, to, count);
}

static cudaError_t cudaGraphRemoveDependencies_12(CUgraph graph, const CUgraphNode *from,
                                                  const CUgraphNode *to, size_t count) {
  return RUNTIME_DRIVER(cuGraphRemoveDependencies, graph, from, to, count);
}

static cudaError_t cudaGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from,
                                               const CUgraphNode *to,
                                               const cudaGraphEdgeData *edges, size_t count) {
  RUNTIME_TRY(check_default_edges(edges, count));
  return cudaGraphRemoveDependencies_12(graph, from, to, count);
}

static cudaError_t cudaGraphGetEdges_12(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                                        size_t *count) {
  return RUNTIME_DRIVER(cuGraphGetEdges, graph, from, to, count);
}

// This form of the driver's call fails if an edge has other than the default data. So every edge
// that it lists has the default data, which is all zeros.
static cudaError_t cudaGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                                     cudaGraphEdgeData *edges, size_t *count) {
  RUNTIME_REQUIRE(from || !edges, cudaErrorInvalidValue, "edge data comes with the edges");
  RUNTIME_TRY(cudaGraphGetEdges_12(graph, from, to, count));
  if (edges)
    memset(edges, 0, *count * sizeof *edges);
  return cudaSuccess;
}

static cudaError_t cudaGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
  return RUNTIME_DRIVER(cuGraphGetNodes, graph, nodes, count);
}

static cudaError_t cudaGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
  return RUNTIME_DRIVER(cuGraphGetRootNodes, graph, nodes, count);
}

static cudaError_t cudaGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
  return RUNTIME_DRIVER(cuGraphNodeGetType, node, type);
}

static cudaError_t cudaGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child) {
  return RUNTIME_DRIVER(cuGraphChildGraphNodeGetGraph, node, child);
}

const RuntimeEntry runtime_graph_entries[] = {
    RUNTIME_ENTRY(cudaStreamBeginCapture),
    RUNTIME_ENTRY(cudaStreamEndCapture),
    RUNTIME_ENTRY(cudaStreamGetCaptureInfo_v2),
    RUNTIME_ENTRY(cudaStreamIsCapturing),
    RUNTIME_ENTRY(cudaStreamGetCaptureInfo),
    RUNTIME_CUDA_12_ENTRY(cudaStreamUpdateCaptureDependencies),
    RUNTIME_ENTRY(cudaStreamUpdateCaptureDependencies),
    RUNTIME_ENTRY(cudaThreadExchangeStreamCaptureMode),
    RUNTIME_ENTRY(cudaGraphCreate),
    RUNTIME_ENTRY(cudaGraphClone),
    RUNTIME_ENTRY(cudaGraphDestroy),
    RUNTIME_ENTRY(cudaGraphAddKernelNode),
    RUNTIME_ENTRY(cudaGraphKernelNodeSetParams),
    RUNTIME_ENTRY(cudaGraphAddMemcpyNode),
    RUNTIME_ENTRY(cudaGraphAddMemcpyNode1D),
    RUNTIME_ENTRY(cudaGraphAddMemcpyNodeToSymbol),
    RUNTIME_ENTRY(cudaGraphAddMemcpyNodeFromSymbol),
    RUNTIME_ENTRY(cudaGraphAddMemsetNode),
    RUNTIME_ENTRY(cudaGraphAddHostNode),
    RUNTIME_ENTRY(cudaGraphAddChildGraphNode),
    RUNTIME_ENTRY(cudaGraphAddEmptyNode),
    RUNTIME_ENTRY(cudaGraphAddEventRecordNode),
    RUNTIME_ENTRY(cudaGraphAddEventWaitNode),
    RUNTIME_ENTRY(cudaGraphAddMemAllocNode),
    RUNTIME_ENTRY(cudaGraphAddMemFreeNode),
    RUNTIME_ENTRY(cudaGraphDestroyNode),
    RUNTIME_CUDA_12_ENTRY(cudaGraphAddDependencies),
    RUNTIME_ENTRY(cudaGraphAddDependencies),
    RUNTIME_CUDA_12_ENTRY(cudaGraphRemoveDependencies),
    RUNTIME_ENTRY(cudaGraphRemoveDependencies),
    RUNTIME_CUDA_12_ENTRY(cudaGraphGetEdges),
    RUNTIME_ENTRY(cudaGraphGetEdges),
    RUNTIME_ENTRY(cudaGraphGetNodes),
    RUNTIME_ENTRY(cudaGraphGetRootNodes),
    RUNTIME_ENTRY(cudaGraphNodeGetType),
    RUNTIME_ENTRY(cudaGraphChildGraphNodeGetGraph),
    {NULL},
};
