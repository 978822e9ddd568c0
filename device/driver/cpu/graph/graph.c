// A graph's structure: its life, its edges and its order.
#include "device/driver/cpu/graph/graph.h"

#include "device/driver/cpu/graph/memory_pool.h"

enum { ALLOCATES = 1, FREES = 2 };

static void free_node(CpuDevice *device, CUgraphNode node) {
  cpu_action_clear(device, &node->action);
  g_ptr_array_unref(node->after);
  g_free(node);
}

// Handles only vouch for these objects. Graphs own their nodes and children, so cpu_graph_free_all
// takes them down from the top.
static void keep(G_GNUC_UNUSED CpuDevice *device, G_GNUC_UNUSED void *object) {}

static const CpuHandleType graph_type = {keep}, node_type = {keep};

gboolean cpu_is_graph(CpuDevice *device, CUgraph handle) {
  return cpu_handle_is(device, &graph_type, handle);
}

gboolean cpu_is_node(CpuDevice *device, CUgraphNode handle) {
  return cpu_handle_is(device, &node_type, handle);
}

CUgraph cpu_graph_new(CpuDevice *device, gboolean is_public) {
  CUgraph graph = g_memdup2(&(struct CUgraph_st){g_ptr_array_new(), is_public}, sizeof *graph);
  if (is_public)
    cpu_handle_add(device, &graph_type, graph);
  return graph;
}

void cpu_graph_free(CpuDevice *device, CUgraph graph) {
  for (guint i = 0; i < graph->nodes->len; i++) {
    if (graph->is_public)
      cpu_handle_destroy(device, &node_type, graph->nodes->pdata[i]);
    free_node(device, graph->nodes->pdata[i]);
  }
  if (graph->is_public)
    cpu_handle_destroy(device, &graph_type, graph);
  g_clear_pointer(&graph->memory, g_hash_table_unref);
  g_ptr_array_unref(graph->nodes);
  g_free(graph);
}

void cpu_graph_free_all(CpuDevice *device) {
  g_autoptr(GPtrArray) graphs = g_ptr_array_new();
  GHashTableIter iterator;
  void *object = NULL, *type = NULL;
  g_hash_table_iter_init(&iterator, device->handles);
  while (g_hash_table_iter_next(&iterator, &object, &type))
    if (type == &graph_type && !((CUgraph)object)->is_lent)
      g_ptr_array_add(graphs, object);
  for (guint i = 0; i < graphs->len; i++)
    cpu_graph_free(device, graphs->pdata[i]);
}

static CUgraphNode append(CpuDevice *device, CUgraph graph, CpuAction action) {
  CUgraphNode node =
      g_memdup2(&(struct CUgraphNode_st){graph, action, g_ptr_array_new()}, sizeof *node);
  g_ptr_array_add(graph->nodes, node);
  if (graph->is_public)
    cpu_handle_add(device, &node_type, node);
  return node;
}

CUresult cpu_graph_check_nodes(CpuDevice *device, CUgraph graph, const CUgraphNode *nodes,
                               size_t count) {
  CPU_REQUIRE(cpu_is_graph(device, graph) && (nodes || !count), CUDA_ERROR_INVALID_VALUE);
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  for (size_t i = 0; i < count; i++)
    CPU_REQUIRE(cpu_is_node(device, nodes[i]) && nodes[i]->graph == graph &&
                    g_hash_table_add(seen, nodes[i]),
                CUDA_ERROR_INVALID_VALUE);
  return CUDA_SUCCESS;
}

static CUresult note_memory(CpuDevice *device, CUgraph graph, const CpuAction *action) {
  gboolean frees = action->type == CU_GRAPH_NODE_TYPE_MEM_FREE;
  if (!frees && action->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC)
    return CUDA_SUCCESS;
  void *address = (void *)action->address;
  guint uses = graph->memory ? GPOINTER_TO_UINT(g_hash_table_lookup(graph->memory, address)) : 0;
  CPU_REQUIRE(!graph->is_child && !(frees && uses & FREES), CUDA_ERROR_INVALID_VALUE);
  if (frees)
    CPU_TRY(cpu_graph_memory_plan_free(device, action->address, uses == ALLOCATES));
  if (!graph->memory)
    graph->memory = g_hash_table_new(NULL, NULL);
  g_hash_table_insert(graph->memory, address, GUINT_TO_POINTER(frees ? FREES : ALLOCATES));
  return CUDA_SUCCESS;
}

CUresult cpu_graph_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                       CpuAction action) {
  CPU_ENTER();
  if (!node || cpu_graph_check_nodes(device, graph, after, count) ||
      note_memory(device, graph, &action)) {
    cpu_action_clear(device, &action);
    return CUDA_ERROR_INVALID_VALUE;
  }
  CUgraphNode added = append(device, graph, action);
  for (size_t i = 0; i < count; i++)
    g_ptr_array_add(added->after, after[i]);
  *node = added; // Last, since programs pass the same variable as the dependency.
  return CUDA_SUCCESS;
}

CUgraph cpu_graph_copy(CpuDevice *device, CUgraph graph, gboolean is_public) {
  CUgraph copy = cpu_graph_new(device, is_public);
  g_autoptr(GHashTable) twins = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < graph->nodes->len; i++) {
    CUgraphNode node = graph->nodes->pdata[i];
    CUgraphNode twin = append(device, copy, cpu_action_copy(device, &node->action, is_public));
    twin->original = node;
    g_hash_table_insert(twins, node, twin);
  }
  for (guint i = 0; i < copy->nodes->len; i++) {
    CUgraphNode twin = copy->nodes->pdata[i];
    GPtrArray *after = twin->original->after;
    for (guint j = 0; j < after->len; j++)
      g_ptr_array_add(twin->after, g_hash_table_lookup(twins, after->pdata[j]));
  }
  return copy;
}

// Edges mostly point from older nodes to newer ones, and then one pass is enough.
GPtrArray *cpu_graph_order(CUgraph graph) {
  g_autoptr(GPtrArray) order = g_ptr_array_new();
  g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
  while (order->len < graph->nodes->len) {
    guint before = order->len;
    for (guint i = 0; i < graph->nodes->len; i++) {
      CUgraphNode node = graph->nodes->pdata[i];
      guint ready = 0;
      while (ready < node->after->len && g_hash_table_contains(placed, node->after->pdata[ready]))
        ready++;
      if (ready == node->after->len && g_hash_table_add(placed, node))
        g_ptr_array_add(order, node);
    }
    if (order->len == before)
      return NULL;
  }
  return g_steal_pointer(&order);
}

CUresult cpu_graph_run(CpuDevice *device, CUgraph graph, CUstream stream) {
  g_autoptr(GPtrArray) order = cpu_graph_order(graph);
  CPU_REQUIRE(order, CUDA_ERROR_INVALID_VALUE);
  for (guint i = 0; i < order->len; i++)
    CPU_TRY(cpu_action_run(device, &((CUgraphNode)order->pdata[i])->action, stream));
  return CUDA_SUCCESS;
}

CUresult cpu_cuGraphCreate(CUgraph *graph, unsigned flags) {
  CPU_ENTER();
  CPU_REQUIRE(graph && !flags, CUDA_ERROR_INVALID_VALUE);
  *graph = cpu_graph_new(device, TRUE);
  return CUDA_SUCCESS;
}

CUresult cpu_cuGraphClone(CUgraph *clone, CUgraph graph) {
  CPU_ENTER();
  CPU_REQUIRE(clone && cpu_is_graph(device, graph) && !graph->memory, CUDA_ERROR_INVALID_VALUE);
  *clone = cpu_graph_copy(device, graph, TRUE);
  return CUDA_SUCCESS;
}

CUresult cpu_cuGraphDestroy(CUgraph graph) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_is_graph(device, graph) && !graph->is_lent, CUDA_ERROR_INVALID_VALUE);
  cpu_graph_free(device, graph);
  return CUDA_SUCCESS;
}

CUresult cpu_cuGraphDestroyNode(CUgraphNode node) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_is_node(device, node) && !node->graph->memory &&
                  (!node->graph->is_lent || node->graph->is_child),
              CUDA_ERROR_INVALID_VALUE);
  GPtrArray *nodes = node->graph->nodes;
  g_ptr_array_remove(nodes, node);
  for (guint i = 0; i < nodes->len; i++)
    g_ptr_array_remove(((CUgraphNode)nodes->pdata[i])->after, node);
  cpu_handle_destroy(device, &node_type, node);
  free_node(device, node);
  return CUDA_SUCCESS;
}

static CUresult change_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                             size_t count, gboolean adds) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_is_graph(device, graph) && (!count || (from && to)), CUDA_ERROR_INVALID_VALUE);
  CPU_REQUIRE(adds || !count || !graph->memory, CUDA_ERROR_INVALID_VALUE);
  for (size_t i = 0; i < count; i++) {
    CPU_TRY(cpu_graph_check_nodes(device, graph, (CUgraphNode[]){from[i], to[i]}, 2));
    CPU_REQUIRE(g_ptr_array_find(to[i]->after, from[i], NULL) != adds, CUDA_ERROR_INVALID_VALUE);
    if (adds)
      g_ptr_array_add(to[i]->after, from[i]);
    else
      from[i]->is_detached = g_ptr_array_remove(to[i]->after, from[i]);
  }
  return CUDA_SUCCESS;
}

CUresult cpu_cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                    size_t count) {
  return change_edges(graph, from, to, count, TRUE);
}

CUresult cpu_cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from,
                                       const CUgraphNode *to, size_t count) {
  return change_edges(graph, from, to, count, FALSE);
}

// With no array it only counts. Places that are left over become null.
static void list(GPtrArray *found, CUgraphNode *nodes, size_t *count) {
  for (size_t i = 0; nodes && i < *count; i++)
    nodes[i] = i < found->len ? found->pdata[i] : NULL;
  *count = nodes ? MIN(*count, found->len) : found->len;
}

CUresult cpu_cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_is_graph(device, graph) && count, CUDA_ERROR_INVALID_VALUE);
  list(graph->nodes, nodes, count);
  return CUDA_SUCCESS;
}

CUresult cpu_cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_is_graph(device, graph) && count, CUDA_ERROR_INVALID_VALUE);
  g_autoptr(GPtrArray) roots = g_ptr_array_new();
  for (guint i = 0; i < graph->nodes->len; i++)
    if (!((CUgraphNode)graph->nodes->pdata[i])->after->len)
      g_ptr_array_add(roots, graph->nodes->pdata[i]);
  list(roots, nodes, count);
  return CUDA_SUCCESS;
}

CUresult cpu_cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_is_graph(device, graph) && count && !from == !to, CUDA_ERROR_INVALID_VALUE);
  g_autoptr(GPtrArray) tails = g_ptr_array_new(), heads = g_ptr_array_new();
  for (guint i = 0; i < graph->nodes->len; i++) {
    CUgraphNode node = graph->nodes->pdata[i];
    g_ptr_array_extend(tails, node->after, NULL, NULL);
    while (heads->len < tails->len)
      g_ptr_array_add(heads, node);
  }
  list(tails, from, &(size_t){*count});
  list(heads, to, count);
  return CUDA_SUCCESS;
}
