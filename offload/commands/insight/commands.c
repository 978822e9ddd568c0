// The commands that check and profile kernels.
#include "offload/commands/commands.h"

#include "base/util/error.h"
#include "offload/commands/insight/profile_page.h"
#include "offload/commands/statement.h"
#include "offload/session/checking.h"
#include "offload/session/tools.h"

ACTION(check) {
  if (!*argument)
    return command_say(self, g_strdup_printf("checking is %s\n", self->checking ? "on" : "off"));
  gboolean turns_on = g_str_equal(argument, "on");
  if (!turns_on && !g_str_equal(argument, "off"))
    return error_set(error, "%%check takes 'on' or 'off', not '%s'", argument);
  if (turns_on == (self->checking != NULL))
    return TRUE;
  if (device_is_gpu(self->device))
    return error_set(error, "the checker runs kernels on the CPU device, and this session's memory "
                            "is on a GPU; start again with --check");
  if (lifetime_has_threads(executor_lifetime(self->executor)))
    return error_set(error, "cannot turn checking %s while a thread that a cell started is running",
                     argument);
  // A part of a cell has just ended, so only a call through tandem_lookup can have left work.
  run_finish(self, NULL);
  (turns_on ? checking_start : checking_stop)(self);
  return self->result.status == TANDEM_OK;
}

static void show_profile(TandemInterpreter *self, const GArray *entries, Profiler *profiler) {
  g_auto(Page) page = page_new();
  profile_page_add_times(&page, self->device, entries);
  const GPtrArray *kernels = profiler ? profiler_kernels(profiler) : NULL;
  for (guint i = 0; kernels && i < kernels->len; i++)
    profile_page_add_kernel(&page, self->sources, kernels->pdata[i]);
  if (!kernels)
    page_add_line(&page, "For counts by source line, run it with --device cpu.");
  else if (self->checking && kernels->len)
    page_add_line(&page, "These launches were not checked.");
  page_deliver(self, &page, NULL, NULL);
}

ACTION(profile) {
  // It would stop the outer profile, or free the runtime under it.
  if (*argument == '%')
    return error_set(error, "%%profile takes a statement, not a command");
  CpuDevice *cpu = device_cpu(self->device);
  Profiler *profiler = cpu ? profiler_start(cpu, self->tools->ir.library_folders) : NULL;
  Timeline *timeline = timeline_start(self->runtime, profiler);
  gboolean succeeded = statement_run(self, source, line, strlen("%profile "), "", argument, "");
  if (self->result.status == TANDEM_FATAL)
    return FALSE;
  const GArray *entries = timeline_stop(timeline);
  if (profiler)
    profiler_stop(profiler);
  if (succeeded)
    show_profile(self, entries, profiler);
  // As in teardown, what a thread may still be using is left to it.
  if (!lifetime_has_threads(executor_lifetime(self->executor))) {
    timeline_free(timeline);
    g_clear_pointer(&profiler, profiler_free);
  }
  return succeeded;
}

const CommandType insight_commands[] = {
    {"check", "[on|off]", "Check kernels for bad accesses, races and misused barriers", check,
     COMMAND_DEFINES,
     "Kernels then run on the CPU device's checker, which reports accesses that are out of "
     "bounds,\n"
     "misaligned, freed or uninitialised, races, divergent barriers and bad warp masks. A report\n"
     "fails the cell. Memory that was allocated earlier counts as initialised."},
    {"profile", "STATEMENT", "Time each launch and copy, and count what each source line costs",
     profile, COMMAND_ENDS_PART,
     "On the CPU device it counts, for each line of each kernel, what a GPU's warps would do:\n"
     "  sectors/load, sectors/store  32-byte sectors of global memory a request "
     "(sectors/requests)\n"
     "  bank conflicts               passes over shared memory's banks beyond those needed\n"
     "  divergent                    branches at which a warp's lanes parted/all its branches\n"
     "The line that wastes most comes first."},
    {NULL},
};
