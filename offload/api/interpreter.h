// What the public API keeps for each interpreter, in addition to its session.
#pragma once
#include "offload/session/session.h"

struct TandemInterpreter {
  Session *session;
  guint cell_count;        // How many cells tandem_evaluate has named.
  GHashTable *allocations; // Memory from tandem_allocate → its buffer id.
  // The memory behind the last result of tandem_complete or tandem_inspect.
  GPtrArray *editor_results;
};
