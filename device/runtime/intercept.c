#include "device/runtime/intercept.h"

#include "device/runtime/private.h"

const Driver *runtime_driver(Runtime *runtime) { return g_atomic_pointer_get(&runtime->driver); }

void runtime_set_driver(Runtime *runtime, const Driver *driver) {
  g_atomic_pointer_set(&runtime->driver, driver);
}

Device *runtime_device(const Runtime *runtime) { return runtime->device; }

Runtime *runtime_intercepted(void) { return runtime_current(); }

const char *runtime_intercepted_kernel(void) {
  return g_atomic_pointer_get(&runtime_current()->last_kernels[runtime_ordinal()]);
}

enum cudaMemoryType runtime_intercepted_memory_type(const void *pointer) {
  return runtime_memory_type(pointer);
}
