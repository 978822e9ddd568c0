// The CUDA runtime API that cells call, written once against the driver table. The runtime also
// binds the names of the Driver API and of NVIDIA's libraries, and tracks what cells create so that
// it can be released. Each interpreter owns one runtime, and any thread of a cell may call it.
//
// This header, intercept.h, library.h and statuses.h are the interface of the folder. The other
// headers belong to its modules.
#pragma once
#include "device/program/program.h"

typedef struct Runtime Runtime;

// toolkit is the CUDA toolkit's folder, where its libraries are looked for, or NULL. The device and
// the program must outlive the runtime.
Runtime *runtime_new(Device *device, DeviceProgram *program, const char *toolkit);
// Releases what cells have left, such as memory, streams and contexts, and frees the runtime.
void runtime_free(Runtime *runtime);

// Looks for primary contexts that a library or an embedding program has reset, and drops the
// runtime's records of what they held.
void runtime_notice_resets(Runtime *runtime);
// Gives the thread a current context that is ready for work, as a runtime API call does.
void runtime_prepare_context(Runtime *runtime);

// Returns the address that cells call for a name such as cudaMalloc or __cudaPushCallConfiguration.
// Returns NULL without an error if the name is to be looked for in the user's libraries, and NULL
// with an error if its library cannot be opened. A CUDA call that this device cannot serve has an
// address, and fails the cell when it is made.
void *runtime_lookup(Runtime *runtime, const char *name, GError **error);

// Records that host code refers to a kernel or a device variable by this address. name is its
// linker name on the device. Registering an address again replaces the name.
void runtime_register_kernel(Runtime *runtime, const void *host_address, const char *name);
void runtime_register_variable(Runtime *runtime, const void *host_address, const char *name);
void runtime_unregister(Runtime *runtime, const void *host_address);
// The name that a device variable is registered with, or NULL. It lasts as long as the runtime.
const char *runtime_variable_name(Runtime *runtime, const void *host_address);
gboolean runtime_is_kernel(Runtime *runtime, const void *host_address);

typedef enum {
  RUNTIME_FAILURE_CALL,  // A call returned an error.
  RUNTIME_FAILURE_BUILD, // A kernel could not be built.
  RUNTIME_FAILURE_FAULT, // A kernel faulted.
  // The program has looked at an error whose code does not tell the cause. The cell does not fail.
  RUNTIME_FAILURE_EXPLAINED,
} RuntimeFailureKind;

typedef struct {
  RuntimeFailureKind kind;
  // The program has looked at a status that told it of this, so its own exit status stands.
  gboolean is_handled;
  int code;
  char *place; // FILE:LINE, or NULL if it is not known.
  char *message;
} RuntimeFailure;

void runtime_failure_free(RuntimeFailure *failure);
static inline GPtrArray *runtime_failures_new(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)runtime_failure_free);
}

// Ends a cell: synchronises every context and flushes its printf output. Unless `failures` is NULL,
// it adds a RuntimeFailure for the first error that the program never looked at, for the first
// kernel that could not be built, for the first error that needs explaining, and for a kernel's
// fault. It clears this thread's last error, and on the CPU device any fault or interrupt, so that
// the next cell can launch again.
void runtime_finish_cell(Runtime *runtime, GPtrArray *failures);
// Appends the address, as a guint64, of each allocation that cells hold and that kernels can use.
void runtime_list_memory(Runtime *runtime, GArray *addresses);
// Whether a GPU fault has left the device unusable until a new process starts.
gboolean runtime_is_lost(Runtime *runtime);
// Whether a stream capture that a cell began is in progress.
gboolean runtime_is_capturing(Runtime *runtime);
