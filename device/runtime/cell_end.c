// What the runtime does at the end of a cell: it waits for the device, reports what went wrong, and
// unloads what the cell has made obsolete.
#include "base/ir/ir.h"
#include "base/util/error.h"
#include "device/driver/table/status.h"
#include "device/runtime/errors.h"
#include "device/runtime/graph_kernels.h"
#include "device/runtime/settings.h"
#include "device/runtime/symbols.h"

static void report_fault(Runtime *runtime, CUresult code, int ordinal, const char *last_kernel,
                         GError **error) {
  g_autofree char *kernel = NULL;
  g_autofree char *cause = device_fault(runtime->device, &kernel);
  g_autofree char *description = runtime_describe_code(code);
  const char *known = cause ? kernel : last_kernel;
  g_autofree char *name = known ? ir_demangle(known) : NULL;
  if (cause && name)
    error_set(error, "the kernel '%s' failed: %s (%s)", name, cause, status_name(code));
  else if (cause)
    error_set(error, "the device stopped: %s (%s)", cause, status_name(code));
  else if (name)
    error_set(error, "the kernel '%s', or work queued before it, failed: %s", name, description);
  else
    error_set(error, "the device failed: %s", description);
  if (!cause && device_count(runtime->device) > 1)
    g_prefix_error(error, "on device %d, ", ordinal);
}

static CUresult synchronize(Runtime *runtime) {
  return device_wait(runtime->device, runtime_is_capturing(runtime));
}

// Waits for every context. Returns FALSE, and reports the first fault, if any context had one.
static gboolean finish_devices(Runtime *runtime, GError **error) {
  gboolean is_healthy = TRUE, has_no_context = TRUE;
  runtime_notice_resets(runtime);
  DEVICE_EACH_CONTEXT (each, runtime->device) {
    has_no_context = FALSE;
    CUresult fault = synchronize(runtime);
    if (!fault)
      continue;
    int ordinal = each.context->ordinal;
    const char *last_kernel = runtime_last_kernel(runtime, ordinal);
    report_fault(runtime, fault, ordinal, last_kernel, is_healthy ? error : NULL);
    is_healthy = FALSE;
    device_clear_fault(runtime->device);
    if (device_is_gpu(runtime->device) && synchronize(runtime) != CUDA_SUCCESS)
      g_atomic_int_set(&runtime->is_lost, TRUE);
  }
  if (has_no_context) // An interrupt stops the device even if it has no context.
    device_clear_fault(runtime->device);
  runtime_forget_last_kernels(runtime);
  return is_healthy;
}

// A fault is reported in preference to a failed build, and a failed build in preference to an
// uncleared error, because each of the first two makes later calls fail too.
gboolean runtime_finish_cell(Runtime *runtime, GError **error) {
  g_autoptr(GError) uncleared = runtime_take_error(runtime);
  g_autofree char *cell_failure = runtime_take_cell_failure(runtime);
  gboolean is_healthy = finish_devices(runtime, error);
  if (is_healthy && (cell_failure || uncleared))
    error_set(error, "%s", cell_failure ? cell_failure : uncleared->message);
  runtime_settings_end_cell(runtime);
  runtime_unpin_kernels(runtime);
  if (!runtime_is_capturing(runtime))
    device_program_collect(runtime->program);
  return is_healthy && !cell_failure && !uncleared;
}

gboolean runtime_is_lost(Runtime *runtime) { return g_atomic_int_get(&runtime->is_lost); }
