#include "offload/session/await.h"

#include "base/util/error.h"
#include "device/runtime/runtime.h"

gboolean await_is_possible(TandemInterpreter *self, GError **error) {
  return !runtime_is_capturing(self->runtime) ||
         error_set(error, "cannot wait for the device while a stream is capturing");
}

gboolean await_devices(TandemInterpreter *self, GError **error) {
  if (!await_is_possible(self, error))
    return FALSE;
  DEVICE_EACH_CONTEXT (each, self->device) {
    if (!device_check(device_driver(self->device)->cuCtxSynchronize(), "wait for the device",
                      error))
      return FALSE;
  }
  return TRUE;
}
