// The CUDA runtime API that cells call, written once against the driver table. Each interpreter
// has its own runtime; any thread of a cell may call into it.
#pragma once
#include "device/program/program.h"

typedef struct Runtime Runtime;

// toolkit is the CUDA toolkit's folder, for its libraries, or NULL.
Runtime *runtime_new(Device *device, DeviceProgram *program, const char *toolkit);
// Unregisters everything and releases what user code left: memory, streams, contexts.
void runtime_free(Runtime *runtime);

// Forgets what was in any primary context that someone else has reset.
void runtime_notice_resets(Runtime *runtime);
// Gives the thread a context that is ready for work, as a runtime call does.
void runtime_prepare_context(Runtime *runtime);

// The entry point, bound to this runtime, for a name such as cudaMalloc or
// __cudaPushCallConfiguration. NULL with no error where the name is none of the runtime's
// business; NULL with an error where it is a CUDA call that this device cannot serve.
void *runtime_lookup(Runtime *runtime, const char *name, GError **error);

// Pairs the address by which host code names a kernel or a device variable with its linker name
// on the device. Registering an address again replaces the pair.
void runtime_register_kernel(Runtime *runtime, const void *host_address, const char *name);
void runtime_register_variable(Runtime *runtime, const void *host_address, const char *name);
void runtime_unregister(Runtime *runtime, const void *host_address);
gboolean runtime_is_kernel(Runtime *runtime, const void *host_address);

// Ends a cell: synchronises every context and flushes their printf output. Fails, with the cause
// and the kernel's name, if this thread left a CUDA error uncleared. Clears the error, and on the
// CPU device any kernel fault or interrupt, so that the next cell can launch again.
gboolean runtime_finish_cell(Runtime *runtime, GError **error);
// Whether a GPU fault has left the device unusable until a new process starts.
gboolean runtime_is_lost(Runtime *runtime);
// Whether a stream capture that a cell began is in progress.
gboolean runtime_is_capturing(Runtime *runtime);
