// What happens to a group of lanes that a branch sends both ways, until they are together again.
#pragma once
#include "base/ir/graph.h"

// Some lanes may run the blocks whose order is in [first, end) while others wait at a later one.
typedef struct {
  guint first, end;
  const IrBlock *waiting;
} SimtLead;

typedef struct {
  GPtrArray *divergent; // The WideBlocks that may run with only some of the lanes.
  GPtrArray *joins;     // Those that the lanes may reach by different edges or at different times.
  GPtrArray *loops;     // The WideLoops that some lanes may leave while others go round again.
  GArray *leads;
} SimtDivergence;

// The graph must be nested.
SimtDivergence *simt_divergence_new(const IrGraph *graph, IrBlock *branch);
void simt_divergence_free(SimtDivergence *divergence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SimtDivergence, simt_divergence_free)
