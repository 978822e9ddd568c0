// How one of Tandem's own versions of a CUDA library plugs into the runtime, and what its functions
// may use there. On a GPU the runtime ignores these, and binds NVIDIA's library.
#pragma once
#include "device/runtime/errors.h"

typedef struct {
  const RuntimeEntry *const *entries; // Lists of its functions. A NULL list ends them.
  // Called when a cell first names one of the functions. They find the result in
  // runtime_call->library_state.
  void *(*open)(GError **error);
  // Called when the runtime is freed, once the device is idle.
  void (*close)(void *state);
} RuntimeLibrary;

// The description must outlive the runtime.
void runtime_add_library(Runtime *runtime, const RuntimeLibrary *library);
