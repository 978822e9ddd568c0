// Guards calls into a shared library of the user's, which the embedding program makes in the midst
// of other code. A call is ended only by a fault that leaves no other code half done: every frame
// since the call is the library's, except that the last may be the C library's, as memcpy's is.
// Any other fault goes to the handler that the program had before. Exceptions pass through.
#pragma once
#include "host/guard/signals.h"

// Installs the handlers, once and for good. `resolves` is asked first about each fault, on any
// thread, and returns whether the instruction should be tried again.
void library_calls_prepare(gboolean (*resolves)(const siginfo_t *info));
// Calls function(data), which is in the library.
void library_call(void *function, void *data, Ending *ending);
