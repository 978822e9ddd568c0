// What happens to a group of lanes that a branch sends both ways, until they are together again.
#pragma once
#include "device/simt/wide/graph.h"

// Some lanes may run the blocks whose order is in [first, end) while others wait at a later one.
typedef struct {
  guint first, end;
  const WideBlock *waiting;
} WideLag;

typedef struct {
  GPtrArray *apart; // The WideBlocks that may run with only some of the lanes.
  GPtrArray *joins; // Those that the lanes may reach by different edges or at different times.
  GPtrArray *loops; // The WideLoops that some lanes may leave while others go round again.
  GArray *lags;
} WideSplit;

// The graph must be nested.
WideSplit *wide_split_new(const WideGraph *graph, WideBlock *branch);
void wide_split_free(WideSplit *split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WideSplit, wide_split_free)
