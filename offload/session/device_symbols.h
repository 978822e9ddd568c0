// The kernels and device variables of a session, by their host names. Host code refers to a kernel
// by its launch stub, and to a device variable by its shadow. Each is registered with the runtime
// when it gets its host address, and a kernel is checked before any code that launches it runs.
#pragma once
#include "offload/compiler/compiled_cell.h"
#include "offload/session/session.h"

gboolean device_symbols_contain(const Session *session, const char *host_name);
// The host IrDefinition of each symbol that has one, in no order. The caller frees the array.
GPtrArray *device_symbols_host_definitions(const Session *session);

// The rest is for the files of this folder.

// An empty table, whose keys are host names.
GHashTable *device_symbols_new(void);
// Adds the symbols of a cell, and appends a copy of each new host name to `added`.
void device_symbols_add(Session *session, const CompiledCell *cell, GPtrArray *added);
void device_symbols_remove(Session *session, const GPtrArray *host_names);
// The executor's hooks, which connect host code to the runtime and the device program.
ExecutorHooks device_symbols_hooks(Session *session);
