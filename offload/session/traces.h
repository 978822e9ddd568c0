// Records the call stacks of host code cheaply, and finds their source lines only when asked. For
// this folder only.
#pragma once
#include "offload/session/session.h"

typedef struct Traces Traces;

Traces *traces_new(Session *session);
void traces_free(Traces *traces);
// A token for the calling thread's stack, the same each time for the same stack. data is the
// Traces. Thread-safe.
const void *traces_take(void *data);
// FILE:LINE of its innermost frame in the user's own source, or NULL. It lasts as long as `traces`.
const char *traces_place(Traces *traces, const void *trace);
