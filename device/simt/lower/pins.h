// Pins keep an optimiser from changing where a warp's lanes part and rejoin.
#pragma once
#include "base/ir/graph.h"
#include "device/simt/lower/passes.h"

// Pins every branch, until lower_lockstep has found those that matter.
gboolean lower_pin_branches(Lowering *lowering);

typedef struct {
  gboolean has_accesses; // To shared or global memory. Collectives count too.
  gboolean is_marked;
} BlockContents;

// Pins what decides when lanes come to a marker. `contents` is indexed by the blocks' order.
void lower_pin_around_markers(Emitter *emit, const IrGraph *graph, const BlockContents *contents);
