// Remembers where host code made a call, cheaply, and names the line later if it is ever asked for.
#pragma once
#include "offload/session/interpreter.h"

typedef struct Traces Traces;

Traces *traces_new(TandemInterpreter *interpreter);
void traces_free(Traces *traces);
// A token for the calling thread's stack, the same each time for the same stack. data is the
// Traces. Thread-safe.
const void *traces_take(void *data);
// FILE:LINE of its innermost frame in the user's own source, or NULL. It lasts as long as `traces`.
const char *traces_place(Traces *traces, const void *trace);
