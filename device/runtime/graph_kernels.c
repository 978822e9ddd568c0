// Pinned kernels, and the runtime API's calls for executable graphs.
#include "device/runtime/graph_kernels.h"

#include "base/ir/ir.h"
#include "device/runtime/entries.h"
#include "device/runtime/errors.h"
#include "device/runtime/resources.h"
#include "device/runtime/symbols.h"

typedef struct {
  DeviceKernel *kernel;
  const void *host_address;
} Pin;

static void pin_free(void *pin) {
  device_kernel_release(((Pin *)pin)->kernel);
  g_free(pin);
}

struct RuntimeGraphKernels {
  GMutex lock;
  GHashTable *pins;        // CUfunction → Pin.
  GHashTable *executables; // CUgraphExec → a table from each kernel node to its DeviceKernel.
};

RuntimeGraphKernels *runtime_graph_kernels_new(void) {
  RuntimeGraphKernels *graph_kernels = g_new(RuntimeGraphKernels, 1);
  g_mutex_init(&graph_kernels->lock);
  graph_kernels->pins = g_hash_table_new_full(NULL, NULL, NULL, pin_free);
  graph_kernels->executables =
      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
  return graph_kernels;
}

void runtime_graph_kernels_free(RuntimeGraphKernels *graph_kernels) {
  g_hash_table_unref(graph_kernels->executables);
  g_hash_table_unref(graph_kernels->pins);
  g_mutex_clear(&graph_kernels->lock);
  g_free(graph_kernels);
}

void runtime_pin_kernel(Runtime *runtime, DeviceKernel *kernel, const void *host_address) {
  Pin pin = {.kernel = device_kernel_retain(kernel), .host_address = host_address};
  RUNTIME_LOCK(runtime->graph_kernels);
  g_hash_table_insert(runtime->graph_kernels->pins, device_kernel_function(kernel),
                      g_memdup2(&pin, sizeof pin));
}

void runtime_unpin_kernels(Runtime *runtime) {
  RUNTIME_LOCK(runtime->graph_kernels);
  // Captures are tested first: one that is ending has its graph tracked before it is removed.
  if (runtime_is_capturing(runtime) || runtime_holds_graphs(runtime))
    return;
  g_hash_table_remove_all(runtime->graph_kernels->executables);
  g_hash_table_remove_all(runtime->graph_kernels->pins);
}

// The result has no kernel if the function is a library's.
static Pin find_pin(CUfunction function) {
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime->graph_kernels);
  Pin *pin = g_hash_table_lookup(runtime->graph_kernels->pins, function);
  return pin ? *pin : (Pin){NULL};
}

cudaError_t runtime_convert_kernel_node(const struct cudaKernelNodeParams *parameters,
                                        CUDA_KERNEL_NODE_PARAMS *launch) {
  RUNTIME_NOT_NULL(parameters);
  g_autoptr(DeviceKernel) kernel = NULL;
  RUNTIME_TRY(runtime_find_kernel(parameters->func, &kernel));
  runtime_pin_kernel(runtime_current(), kernel, parameters->func);
  dim3 grid = parameters->gridDim, block = parameters->blockDim;
  *launch = (CUDA_KERNEL_NODE_PARAMS){.func = device_kernel_function(kernel),
                                      .gridDimX = grid.x,
                                      .gridDimY = grid.y,
                                      .gridDimZ = grid.z,
                                      .blockDimX = block.x,
                                      .blockDimY = block.y,
                                      .blockDimZ = block.z,
                                      .sharedMemBytes = parameters->sharedMemBytes,
                                      .kernelParams = parameters->kernelParams,
                                      .extra = parameters->extra};
  return cudaSuccess;
}

static cudaError_t cudaGraphKernelNodeGetParams(CUgraphNode node,
                                                struct cudaKernelNodeParams *parameters) {
  RUNTIME_NOT_NULL(parameters);
  CUDA_KERNEL_NODE_PARAMS launch = {0};
  RUNTIME_TRY(RUNTIME_DRIVER(cuGraphKernelNodeGetParams_v2, node, &launch));
  Pin pin = find_pin(launch.func);
  RUNTIME_REQUIRE(pin.kernel, cudaErrorInvalidDeviceFunction, "no cell defines the node's kernel");
  *parameters = (struct cudaKernelNodeParams){
      .func = (void *)pin.host_address,
      .gridDim = {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
      .blockDim = {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
      .sharedMemBytes = launch.sharedMemBytes,
      .kernelParams = launch.kernelParams,
      .extra = launch.extra};
  return cudaSuccess;
}

// Adds the kernel nodes of the graph and its children to a table from node to DeviceKernel.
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
  RUNTIME_LOCK(runtime->graph_kernels);
  g_hash_table_insert(runtime->graph_kernels->executables, executable, kernels);
}

// Returns NULL for an executable graph that libcudart or the Driver API instantiated.
static GHashTable *kernels_of(CUgraphExec executable) {
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime->graph_kernels);
  return g_hash_table_lookup(runtime->graph_kernels->executables, executable);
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

cudaError_t runtime_release_executable(CUgraphExec executable) {
  RuntimeGraphKernels *graph_kernels = runtime_current()->graph_kernels;
  g_mutex_lock(&graph_kernels->lock);
  g_hash_table_remove(graph_kernels->executables, executable);
  g_mutex_unlock(&graph_kernels->lock);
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
    {"cudaGraphExecDestroy", runtime_release_executable},
    RUNTIME_ENTRY(cudaGraphUpload),
    RUNTIME_ENTRY(cudaGraphLaunch),
    {NULL},
};
