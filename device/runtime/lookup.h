// The state behind runtime_lookup: the names that have been bound, their stubs, and the libraries
// that were opened for them.
#pragma once

typedef struct RuntimeBindings RuntimeBindings;

RuntimeBindings *runtime_bindings_new(void);
// Closes the libraries too, so the device must be idle.
void runtime_bindings_free(RuntimeBindings *bindings);
