// Captures in progress, pinned kernels, and executable graphs, which know the kernels that they
// run.
#include "device/runtime/graph.h"

#include "base/ir/ir.h"

typedef struct {
  DeviceKernel *kernel;
  const void *host_address;
} Pin;

static void pin_free(void *pin) {
  device_kernel_release(((Pin *)pin)->kernel);
  g_free(pin);
}

void runtime_graphs_init(Runtime *runtime) {
  runtime->captures = g_ptr_array_new();
  runtime->pins = g_hash_table_new_full(NULL, NULL, NULL, pin_free);
  runtime->graph_kernels =
      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
}

void runtime_graphs_clear(Runtime *runtime) {
  g_hash_table_unref(runtime->graph_kernels);
  g_hash_table_unref(runtime->pins);
  g_ptr_array_unref(runtime->captures);
}

void runtime_count_capture(Runtime *runtime, CUstream stream, int change) {
  RUNTIME_LOCK(runtime);
  if (change > 0)
    g_ptr_array_add(runtime->captures, stream);
  else
    g_ptr_array_remove_fast(runtime->captures, stream);
  g_atomic_int_set(&runtime->capture_count, runtime->captures->len);
}

gboolean runtime_is_capturing(Runtime *runtime) {
  return g_atomic_int_get(&runtime->capture_count) > 0;
}

gboolean runtime_began_capture(Runtime *runtime, CUstream stream) {
  RUNTIME_LOCK(runtime);
  return g_ptr_array_find(runtime->captures, stream, NULL);
}

static GPtrArray *list_captures(Runtime *runtime) {
  RUNTIME_LOCK(runtime);
  return g_ptr_array_copy(runtime->captures, NULL, NULL);
}

static gboolean is_in_another_context(Runtime *runtime, CUstream stream) {
  CUcontext owner = NULL;
  return !runtime->driver->cuStreamGetCtx(stream, &owner) &&
         owner != device_context_handle(runtime->device);
}

void runtime_abandon_captures(Runtime *runtime, CUstream stream) {
  g_autoptr(GPtrArray) origins = list_captures(runtime);
  for (guint i = 0; i < origins->len; i++) {
    CUstream origin = origins->pdata[i];
    if (stream ? origin != stream : is_in_another_context(runtime, origin))
      continue;
    CUgraph graph = NULL;
    if (runtime->driver->cuStreamEndCapture(origin, &graph) == CUDA_SUCCESS)
      runtime->driver->cuGraphDestroy(graph);
    runtime_count_capture(runtime, origin, -1);
  }
}

void runtime_pin_kernel(Runtime *runtime, DeviceKernel *kernel, const void *host_address) {
  Pin pin = {device_kernel_retain(kernel), host_address};
  RUNTIME_LOCK(runtime);
  g_hash_table_insert(runtime->pins, device_kernel_function(kernel), g_memdup2(&pin, sizeof pin));
}

void runtime_unpin_kernels(Runtime *runtime) {
  RUNTIME_LOCK(runtime);
  if (runtime->captures->len || g_hash_table_size(runtime->resources[RESOURCE_GRAPH]) ||
      g_hash_table_size(runtime->resources[RESOURCE_GRAPH_EXEC]))
    return;
  g_hash_table_remove_all(runtime->graph_kernels);
  g_hash_table_remove_all(runtime->pins);
}

// It is empty for a kernel that a library launched.
static Pin find_pin(CUfunction function) {
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime);
  Pin *pin = g_hash_table_lookup(runtime->pins, function);
  return pin ? *pin : (Pin){NULL};
}

cudaError_t runtime_convert_kernel_node(const struct cudaKernelNodeParams *parameters,
                                        CUDA_KERNEL_NODE_PARAMS *launch) {
  RUNTIME_NOT_NULL(parameters);
  g_autoptr(DeviceKernel) kernel = NULL;
  RUNTIME_TRY(runtime_find_kernel(parameters->func, &kernel));
  runtime_pin_kernel(runtime_current(), kernel, parameters->func);
  dim3 grid = parameters->gridDim, block = parameters->blockDim;
  *launch = (CUDA_KERNEL_NODE_PARAMS){device_kernel_function(kernel),
                                      grid.x,
                                      grid.y,
                                      grid.z,
                                      block.x,
                                      block.y,
                                      block.z,
                                      parameters->sharedMemBytes,
                                      parameters->kernelParams,
                                      parameters->extra};
  return cudaSuccess;
}

static cudaError_t cudaGraphKernelNodeGetParams(CUgraphNode node,
                                                struct cudaKernelNodeParams *parameters) {
  RUNTIME_NOT_NULL(parameters);
  CUDA_KERNEL_NODE_PARAMS launch = {0};
  RUNTIME_TRY(RUNTIME_DRIVER(cuGraphKernelNodeGetParams_v2, node, &launch));
  Pin pin = find_pin(launch.func);
  RUNTIME_REQUIRE(pin.kernel, cudaErrorInvalidDeviceFunction, "no cell defines the node's kernel");
  *parameters =
      (struct cudaKernelNodeParams){(void *)pin.host_address,
                                    {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
                                    {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
                                    launch.sharedMemBytes,
                                    launch.kernelParams,
                                    launch.extra};
  return cudaSuccess;
}

// kernels maps each node to its DeviceKernel.
static void find_kernels(CUgraph graph, GHashTable *kernels) {
  const Driver *driver = runtime_current()->driver;
  size_t count = 0;
  driver->cuGraphGetNodes(graph, NULL, &count);
  g_autofree CUgraphNode *nodes = g_new0(CUgraphNode, count);
  if (!count || driver->cuGraphGetNodes(graph, nodes, &count) != CUDA_SUCCESS)
    return;
  for (size_t i = 0; i < count; i++) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUDA_KERNEL_NODE_PARAMS launch = {0};
    CUgraph child = NULL;
    driver->cuGraphNodeGetType(nodes[i], &type);
    if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
        !driver->cuGraphChildGraphNodeGetGraph(nodes[i], &child))
      find_kernels(child, kernels);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL &&
        !driver->cuGraphKernelNodeGetParams_v2(nodes[i], &launch))
      g_hash_table_insert(kernels, nodes[i], find_pin(launch.func).kernel);
  }
}

static void note_kernels(CUgraphExec executable, CUgraph graph) {
  GHashTable *kernels = g_hash_table_new(NULL, NULL);
  find_kernels(graph, kernels);
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime);
  g_hash_table_insert(runtime->graph_kernels, executable, kernels);
}

// NULL for one that libcudart made.
static GHashTable *kernels_of(CUgraphExec executable) {
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime);
  return g_hash_table_lookup(runtime->graph_kernels, executable);
}

static cudaError_t cudaGraphInstantiate(CUgraphExec *executable, CUgraph graph,
                                        unsigned long long flags) {
  CUresult result =
      runtime_current()->driver->cuGraphInstantiateWithFlags(executable, graph, flags);
  RUNTIME_TRY(runtime_result_needing(result, "graphs for kernels to launch"));
  RUNTIME_TRY(runtime_acquire(RESOURCE_GRAPH_EXEC, result, executable));
  note_kernels(*executable, graph);
  return cudaSuccess;
}

static cudaError_t cudaGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                                       CUgraphExecUpdateResultInfo *result) {
  RUNTIME_TRY(RUNTIME_DRIVER(cuGraphExecUpdate_v2, executable, graph, result));
  note_kernels(executable, graph);
  return cudaSuccess;
}

static cudaError_t cudaGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                                    const struct cudaKernelNodeParams *parameters) {
  CUDA_KERNEL_NODE_PARAMS launch = {0};
  RUNTIME_TRY(runtime_convert_kernel_node(parameters, &launch));
  RUNTIME_TRY(RUNTIME_DRIVER(cuGraphExecKernelNodeSetParams_v2, executable, node, &launch));
  GHashTable *kernels = kernels_of(executable);
  if (kernels)
    g_hash_table_insert(kernels, node, find_pin(launch.func).kernel);
  return cudaSuccess;
}

static cudaError_t cudaGraphExecDestroy(CUgraphExec executable) {
  Runtime *runtime = runtime_current();
  g_mutex_lock(&runtime->lock);
  g_hash_table_remove(runtime->graph_kernels, executable);
  g_mutex_unlock(&runtime->lock);
  return runtime_release(RESOURCE_GRAPH_EXEC, executable);
}

static cudaError_t cudaGraphUpload(CUgraphExec executable, CUstream stream) {
  return RUNTIME_DRIVER(cuGraphUpload, executable, runtime_stream(stream));
}

static gboolean is_stale(G_GNUC_UNUSED void *node, void *kernel, G_GNUC_UNUSED void *data) {
  return kernel && !device_kernel_is_current(kernel);
}

static cudaError_t cudaGraphLaunch(CUgraphExec executable, CUstream stream) {
  GHashTable *kernels = kernels_of(executable);
  DeviceKernel *stale = kernels ? g_hash_table_find(kernels, is_stale, NULL) : NULL;
  g_autofree char *name = stale ? ir_demangle(device_kernel_name(stale)) : NULL;
  RUNTIME_REQUIRE(!stale, cudaErrorInvalidDeviceFunction,
                  "the kernel '%s' has %s since the graph was made: make the graph again", name,
                  device_kernel_is_loaded(stale) ? "changed" : "lost its context");
  CUresult result = runtime_current()->driver->cuGraphLaunch(executable, runtime_stream(stream));
  RUNTIME_REQUIRE(result != CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, result,
                  "a graph's launch cannot be captured: add the graph as a child node");
  return runtime_result(result);
}

const RuntimeEntry runtime_executable_entries[] = {
    {"cudaGraphInstantiateWithFlags", cudaGraphInstantiate},
    RUNTIME_ENTRY(cudaGraphKernelNodeGetParams),
    RUNTIME_ENTRY(cudaGraphInstantiate),
    RUNTIME_ENTRY(cudaGraphExecUpdate),
    RUNTIME_ENTRY(cudaGraphExecKernelNodeSetParams),
    RUNTIME_ENTRY(cudaGraphExecDestroy),
    RUNTIME_ENTRY(cudaGraphUpload),
    RUNTIME_ENTRY(cudaGraphLaunch),
    {NULL},
};
