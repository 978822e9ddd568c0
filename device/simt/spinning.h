// Finds the loops that may not end until another thread has written to memory, such as locks, flags
// and barriers that are built from atomics.
#pragma once
#include "base/ir/graph.h"

// The graph must be nested. A loop that only retries a compare-and-swap does not count.
gboolean simt_loop_may_spin(const IrGraph *graph, IrLoop *loop);
