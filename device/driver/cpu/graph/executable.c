// Executable graphs. Each is a private copy of the graph that it was made from.
#include "device/driver/cpu/graph/graph.h"

#include "device/driver/cpu/graph/memory_pool.h"

struct CUgraphExec_st {
  CUgraph graph;
  CUgraph source; // Which may be gone.
  gboolean frees_first;
  CpuWork *end; // Of its latest launch, or NULL.
};

static void free_executable(CpuDevice *device, void *executable) {
  cpu_graph_free(device, ((CUgraphExec)executable)->graph);
  g_clear_pointer(&((CUgraphExec)executable)->end, cpu_work_unref);
  g_free(executable);
}

static const CpuHandleType executable_type = {free_executable};

static gboolean has_cycle(CUgraph graph) {
  g_autoptr(GPtrArray) order = cpu_graph_order(graph);
  for (guint i = 0; order && i < order->len; i++) {
    const CpuAction *action = &((CUgraphNode)order->pdata[i])->action;
    if (action->type == CU_GRAPH_NODE_TYPE_GRAPH && has_cycle(action->child))
      return TRUE;
  }
  return !order;
}

static gboolean is_instantiated(CpuDevice *device, CUgraph graph) {
  return cpu_handle_is(device, &executable_type, graph->executable) &&
         graph->executable->source == graph;
}

CUresult cpu_cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                         unsigned long long flags) {
  CPU_ENTER();
  CPU_REQUIRE(executable && cpu_is_graph(device, graph), CUDA_ERROR_INVALID_VALUE);
  gboolean frees_first = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0;
  CPU_REQUIRE(flags < 2ULL * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY,
              CUDA_ERROR_INVALID_VALUE);
  CPU_REQUIRE(!(flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH),
              frees_first ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_NOT_SUPPORTED);
  CPU_REQUIRE(!has_cycle(graph) && !(graph->memory && is_instantiated(device, graph)),
              CUDA_ERROR_INVALID_VALUE);
  struct CUgraphExec_st made = {cpu_graph_copy(device, graph, FALSE), graph, frees_first};
  *executable = graph->executable = g_memdup2(&made, sizeof made);
  cpu_handle_add(device, &executable_type, *executable);
  return CUDA_SUCCESS;
}

CUresult cpu_cuGraphExecDestroy(CUgraphExec executable) {
  CPU_ENTER();
  return cpu_handle_destroy(device, &executable_type, executable) ? CUDA_ERROR_INVALID_VALUE
                                                                  : CUDA_SUCCESS;
}

CUresult cpu_cuGraphUpload(CUgraphExec executable, CUstream stream) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_handle_is(device, &executable_type, executable), CUDA_ERROR_INVALID_VALUE);
  return cpu_find_stream(device, stream, &stream);
}

static gboolean has_left_memory(CpuDevice *device, CUgraph graph) {
  for (guint i = 0; i < graph->nodes->len; i++) {
    const CpuAction *action = &((CUgraphNode)graph->nodes->pdata[i])->action;
    if (action->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
        cpu_graph_memory_is_allocated(device, action->address))
      return TRUE;
  }
  return FALSE;
}

// A launch follows the one before it, whichever stream that was in.
CUresult cpu_cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_handle_is(device, &executable_type, executable), CUDA_ERROR_INVALID_VALUE);
  CpuStream *found = NULL;
  CPU_TRY(cpu_find_stream(device, stream, &found));
  CPU_REQUIRE(executable->frees_first || !has_left_memory(device, executable->graph),
              CUDA_ERROR_INVALID_VALUE);
  g_autoptr(CpuWork) earlier = g_steal_pointer(&executable->end);
  if (earlier && !earlier->is_done) {
    g_autoptr(CpuWork) wait = cpu_work_new(sizeof *wait);
    cpu_queue_submit(device->queue, found, wait, earlier);
  }
  CUresult result = cpu_graph_run(device, executable->graph, stream);
  executable->end = cpu_work_new(sizeof(CpuWork));
  cpu_queue_submit(device->queue, found, executable->end, NULL);
  return result;
}

static gboolean is_in_context_of(CpuDevice *device, CUfunction function, const CpuAction *kernel) {
  return cpu_handle_context(device, function) ==
         cpu_handle_context(device, kernel->kernel.parameters.func);
}

CUresult cpu_cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                               const CUDA_KERNEL_NODE_PARAMS *parameters) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_handle_is(device, &executable_type, executable) && cpu_is_node(device, node),
              CUDA_ERROR_INVALID_VALUE);
  GPtrArray *twins = executable->graph->nodes;
  for (guint i = 0; parameters && i < twins->len; i++) {
    CUgraphNode twin = twins->pdata[i];
    if (twin->original == node && twin->action.type == CU_GRAPH_NODE_TYPE_KERNEL &&
        is_in_context_of(device, parameters->func, &twin->action))
      return cpu_node_set_kernel(device, twin, parameters);
  }
  return CUDA_ERROR_INVALID_VALUE;
}

static CUgraphExecUpdateResultInfo compare(CpuDevice *device, CUgraph before, CUgraph after,
                                           GHashTable *pairs);

static gboolean has_same_rows(const CUDA_MEMSET_NODE_PARAMS *old,
                              const CUDA_MEMSET_NODE_PARAMS *fill) {
  return (old->height <= 1 && fill->height <= 1) ||
         (old->height == fill->height && old->width == fill->width && old->pitch == fill->pitch &&
          old->elementSize == fill->elementSize);
}

static CUgraphExecUpdateResult compare_actions(CpuDevice *device, const CpuAction *old,
                                               const CpuAction *action) {
  if (old->type != action->type)
    return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
  if (old->type == CU_GRAPH_NODE_TYPE_GRAPH) {
    g_autoptr(GHashTable) pairs = g_hash_table_new(NULL, NULL);
    return compare(device, old->child, action->child, pairs).result;
  }
  if (old->type == CU_GRAPH_NODE_TYPE_KERNEL) {
    if (!is_in_context_of(device, action->kernel.parameters.func, old))
      return CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE;
    if (old->kernel.is_cooperative != action->kernel.is_cooperative)
      return CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
  }
  int homes[2];
  cpu_action_find_homes(device, action, homes);
  return homes[0] == old->homes[0] && homes[1] == old->homes[1] &&
                 (old->type != CU_GRAPH_NODE_TYPE_MEMSET ||
                  has_same_rows(&old->fill, &action->fill))
             ? CU_GRAPH_EXEC_UPDATE_SUCCESS
             : CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
}

// The nodes on which none depends, oldest first.
static GPtrArray *find_exits(CUgraph graph) {
  g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < graph->nodes->len; i++) {
    const GPtrArray *after = ((CUgraphNode)graph->nodes->pdata[i])->after;
    for (guint j = 0; j < after->len; j++)
      g_hash_table_add(followed, after->pdata[j]);
  }
  GPtrArray *exits = g_ptr_array_new();
  for (guint i = 0; i < graph->nodes->len; i++)
    if (!g_hash_table_contains(followed, graph->nodes->pdata[i]))
      g_ptr_array_add(exits, graph->nodes->pdata[i]);
  return exits;
}

static void pair(GHashTable *pairs, CUgraphNode old, CUgraphNode node) {
  g_hash_table_insert(pairs, old, node);
  g_hash_table_insert(pairs, node, old);
}

// Exits are paired in order, and from there each node's dependencies. pairs goes both ways.
static CUgraphExecUpdateResultInfo compare(CpuDevice *device, CUgraph before, CUgraph after,
                                           GHashTable *pairs) {
  const CUgraphExecUpdateResult differs = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  g_autoptr(GPtrArray) exits = find_exits(before), found = find_exits(after);
  if (before->nodes->len != after->nodes->len || found->len < exits->len)
    return (CUgraphExecUpdateResultInfo){differs};
  if (found->len > exits->len)
    return (CUgraphExecUpdateResultInfo){differs, found->pdata[exits->len]};
  for (guint i = 0; i < found->len; i++)
    pair(pairs, exits->pdata[i], found->pdata[i]);
  for (guint i = 0; i < found->len; i++) {
    CUgraphNode node = found->pdata[i], old = g_hash_table_lookup(pairs, node);
    if (old->after->len != node->after->len)
      return (CUgraphExecUpdateResultInfo){differs, node};
    for (guint j = 0; j < node->after->len; j++) {
      CUgraphNode from = node->after->pdata[j], old_from = old->after->pdata[j];
      if (g_hash_table_lookup(pairs, from) == old_from)
        continue;
      if (g_hash_table_contains(pairs, from) || g_hash_table_contains(pairs, old_from))
        return (CUgraphExecUpdateResultInfo){differs, node, from};
      pair(pairs, old_from, from);
      g_ptr_array_add(found, from);
    }
    CUgraphExecUpdateResult result = compare_actions(device, &old->action, &node->action);
    if (result != CU_GRAPH_EXEC_UPDATE_SUCCESS)
      return (CUgraphExecUpdateResultInfo){result, node};
  }
  return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

CUresult cpu_cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph,
                                  CUgraphExecUpdateResultInfo *result) {
  CPU_ENTER();
  CPU_REQUIRE(result, CUDA_ERROR_INVALID_VALUE);
  *result = (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR};
  CPU_REQUIRE(cpu_handle_is(device, &executable_type, executable) && cpu_is_graph(device, graph),
              CUDA_ERROR_INVALID_VALUE);
  g_autoptr(GHashTable) pairs = g_hash_table_new(NULL, NULL);
  *result = compare(device, executable->graph, graph, pairs);
  CPU_REQUIRE(result->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  for (guint i = 0; i < graph->nodes->len; i++) {
    CUgraphNode node = graph->nodes->pdata[i], twin = g_hash_table_lookup(pairs, node);
    CpuAction action = cpu_action_copy(device, &node->action, FALSE);
    cpu_action_clear(device, &twin->action);
    twin->action = action;
  }
  return CUDA_SUCCESS;
}
