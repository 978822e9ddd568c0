// Divergence analysis for one branch: where the lanes that it sends both ways can be until they
// reconverge.
#pragma once
#include "base/ir/graph.h"

// Some lanes may run the blocks whose order is in [first, end) while others wait at a later one.
typedef struct {
  guint first, end;
  const IrBlock *waiting;
} SimtLead;

typedef struct {
  GPtrArray *divergent; // The IrBlocks that may run with only some of the lanes.
  // The IrBlocks that lanes may reach by different edges or at different times.
  GPtrArray *joins;
  // The IrLoops that some lanes may leave while others run another iteration.
  GPtrArray *loops;
  GArray *leads;
} SimtDivergence;

// The graph must be nested, and must outlive the result, which the caller frees.
SimtDivergence *simt_divergence_new(const IrGraph *graph, IrBlock *branch);
void simt_divergence_free(SimtDivergence *divergence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SimtDivergence, simt_divergence_free)
