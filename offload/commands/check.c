#include "offload/commands/check.h"

#include "base/util/error.h"
#include "offload/session/call.h"
#include "offload/session/checking.h"
#include "offload/session/run.h"

ACTION(check) {
  if (!*argument)
    return command_output(
        session, g_strdup_printf("checking is %s\n", checking_is_on(session) ? "on" : "off"));
  gboolean turns_on = g_str_equal(argument, "on");
  if (!turns_on && !g_str_equal(argument, "off"))
    return error_set(error, "%%check takes 'on' or 'off', not '%s'", argument);
  if (turns_on == checking_is_on(session))
    return TRUE;
  if (device_is_gpu(session_device(session)))
    return error_set(error, "the checker runs kernels on the CPU device, and this session's memory "
                            "is on a GPU; start again with --check");
  if (session_has_threads(session))
    return error_set(error, "cannot turn checking %s while a thread that a cell started is running",
                     argument);
  // A part of a cell has just ended, so the device is idle unless the embedding program has
  // launched work through an address from tandem_lookup.
  run_finish(session, NULL);
  (turns_on ? checking_start : checking_stop)(session);
  return call_status(session) == TANDEM_OK;
}

const CommandType check_commands[] = {
    {"check", "[on|off]", "Check kernels for bad accesses, races and misused barriers", check,
     COMMAND_DEFINES,
     "Kernels then run on the CPU device's checker, which reports accesses that are out of "
     "bounds,\n"
     "misaligned, freed or uninitialised, races, divergent barriers and bad warp masks. A report\n"
     "fails the cell. Memory that was allocated earlier counts as initialised."},
    {NULL},
};
