#include "offload/session/await.h"

#include "base/util/error.h"
#include "offload/session/private.h"

gboolean await_is_possible(Session *session, GError **error) {
  return !runtime_is_capturing(session->program.runtime) ||
         error_set(error, "cannot wait for the device while a stream is capturing");
}

gboolean await_devices(Session *session, GError **error) {
  if (!await_is_possible(session, error))
    return FALSE;
  DEVICE_EACH_CONTEXT (each, session->device) {
    if (!device_check(device_driver(session->device)->cuCtxSynchronize(), "wait for the device",
                      error))
      return FALSE;
  }
  return TRUE;
}
