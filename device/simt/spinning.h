// Finds the loops that may not end until another thread has written to memory: locks, flags and
// barriers that are made of atomics.
#pragma once
#include "base/ir/graph.h"

// The graph must be nested. A loop that only retries a compare-and-swap does not count.
gboolean cpu_loop_may_spin(const IrGraph *graph, IrLoop *loop);
