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

// For a kernel of the cells, the runtime has just looked it up, and has recorded its name.
const char *runtime_intercepted_kernel(CUfunction function) {
  Runtime *runtime = runtime_current();
  const char *name = runtime_last_kernel(runtime, runtime_ordinal());
  g_autoptr(DeviceKernel) kernel =
      name && runtime_context()
          ? device_program_built_kernel(runtime->program, runtime_context(), name)
          : NULL;
  return kernel && device_kernel_function(kernel) == function ? name : NULL;
}

enum cudaMemoryType runtime_intercepted_memory_type(const void *pointer) {
  return runtime_memory_type(pointer);
}
