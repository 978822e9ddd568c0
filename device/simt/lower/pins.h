// A pin is a marker that stops an optimiser from changing where a warp's lanes diverge and
// reconverge.
#pragma once
#include "base/ir/emit.h"
#include "base/ir/graph.h"

typedef struct {
  gboolean has_accesses; // Accesses to shared or global memory, or collectives.
  gboolean is_marked;
} BlockContents;

// Pins the blocks and branches that decide when lanes reach a marker. `contents` is indexed by the
// order of the blocks.
void lower_pin_around_markers(Emitter *emit, const IrGraph *graph, const BlockContents *contents);
