// Pairs the nodes of two graphs that have the same topology, by the rules of cuGraphExecUpdate.
#pragma once
#include "device/cpu/graph/graph.h"

// Says whether one action may replace another.
typedef CUgraphExecUpdateResult (*CpuCompareActions)(const CpuAction *old, const CpuAction *action,
                                                     void *data);

// Enters each pair of nodes in `pairs`, in both directions. If the graphs differ, the result names
// the node of `after` at which they do.
CUgraphExecUpdateResultInfo cpu_graph_match(CUgraph before, CUgraph after, GHashTable *pairs,
                                            CpuCompareActions compare, void *data);
