#include "device/runtime/intercept.h"

#include "device/runtime/queries.h"
#include "device/runtime/symbols.h"

const Driver *runtime_driver(Runtime *runtime) { return g_atomic_pointer_get(&runtime->driver); }

void runtime_set_driver(Runtime *runtime, const Driver *driver) {
  g_atomic_pointer_set(&runtime->driver, driver);
  device_intercept(runtime->device, driver);
}

Device *runtime_device(const Runtime *runtime) { return runtime->device; }

Runtime *runtime_intercepted(void) { return runtime_current(); }

const char *runtime_intercepted_kernel(void) {
  return runtime_last_kernel(runtime_current(), runtime_ordinal());
}

enum cudaMemoryType runtime_intercepted_memory_type(const void *pointer) {
  return runtime_memory_type(pointer);
}
