// Graphs on the CPU device. A node is a recorded call of the driver table, and launching a graph
// makes those calls again, in one stream and in an order that respects the edges.
#pragma once
#include "device/driver/cpu/entries.h"

// What a node does. It owns what it points to.
typedef struct {
  CUgraphNodeType type;
  union {
    struct {
      CUDA_KERNEL_NODE_PARAMS parameters;
      gboolean is_cooperative;
    } kernel;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUDA_HOST_NODE_PARAMS host;
    CUgraph child;
    CUevent event;
    CUdeviceptr address; // To allocate or free.
  };
  int homes[2]; // In a copy of an action: cpu_action_find_homes, as it was then.
} CpuAction;

struct CUgraphNode_st {
  CUgraph graph;
  CpuAction action;
  GPtrArray *after;     // The nodes that it depends on.
  CUgraphNode original; // The node that it is a copy of, which may be gone, or NULL.
  gboolean is_detached; // The program cut it loose in a capture, which then need not join it.
};

struct CUgraph_st {
  GPtrArray *nodes;   // Oldest first.
  gboolean is_public; // The device knows it and its nodes as handles.
  gboolean is_lent;   // A capture or a parent owns it, so the program may not destroy it.
  gboolean is_child;
  // What its nodes do to each allocation. NULL if they neither allocate nor free.
  GHashTable *memory;
  CUgraphExec executable; // The latest that was made from it, which may be gone.
};

// Checks a launch and copies its arguments.
CUresult cpu_action_from_launch(CpuDevice *device, const CUlaunchConfig *config,
                                CUfunction function, void **arguments, void **extra,
                                CpuAction *action);
CUresult cpu_action_from_kernel_node(CpuDevice *device, const CUDA_KERNEL_NODE_PARAMS *parameters,
                                     CpuAction *action);
CpuAction cpu_action_copy(CpuDevice *device, const CpuAction *action, gboolean is_public);
void cpu_action_clear(CpuDevice *device, CpuAction *action);
// Where a copy's or a fill's destination and source lie: on which device, in the host or in an
// array.
void cpu_action_find_homes(CpuDevice *device, const CpuAction *action, int homes[2]);
CUresult cpu_action_run(CpuDevice *device, const CpuAction *action, CUstream stream);

CUgraph cpu_graph_new(CpuDevice *device, gboolean is_public);
void cpu_graph_free(CpuDevice *device, CUgraph graph);
// Those that the program has left, when the device closes.
void cpu_graph_free_all(CpuDevice *device);
gboolean cpu_is_graph(CpuDevice *device, CUgraph handle);
gboolean cpu_is_node(CpuDevice *device, CUgraphNode handle);
// Checks that they are distinct nodes of the graph.
CUresult cpu_graph_check_nodes(CpuDevice *device, CUgraph graph, const CUgraphNode *nodes,
                               size_t count);
// Takes the action, also when it fails.
CUresult cpu_graph_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                       CpuAction action);
CUgraph cpu_graph_copy(CpuDevice *device, CUgraph graph, gboolean is_public);
// The nodes, each after those that it depends on, or NULL if there is a cycle.
GPtrArray *cpu_graph_order(CUgraph graph);
CUresult cpu_graph_run(CpuDevice *device, CUgraph graph, CUstream stream);
CUresult cpu_node_set_kernel(CpuDevice *device, CUgraphNode node,
                             const CUDA_KERNEL_NODE_PARAMS *parameters);
