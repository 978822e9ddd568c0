// Resetting a device, and noticing that a library or an embedding program has done so.
#include "device/runtime/graph.h"

static cudaError_t fail_with(const GError *error) {
  return runtime_fail(error->code ? error->code : cudaErrorUnknown, "%s", error->message);
}

// Drops all that was in a primary context which has ended. The reset lock is held.
static gboolean recover(Runtime *runtime, DeviceContext *primary, GError **error) {
  runtime_forget_all(runtime, primary);
  device_program_forget(runtime->program, primary);
  primary->is_active = FALSE;
  return device_program_restore_managed(runtime->program, error);
}

void runtime_notice_reset(Runtime *runtime, DeviceContext *primary) {
  if (!primary)
    return;
  if (device_was_reset(runtime->device, primary)) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runtime->reset_lock);
    if (device_was_reset(runtime->device, primary))
      recover(runtime, primary, NULL);
  }
  device_notice_start(runtime->device, primary);
}

void runtime_notice_resets(Runtime *runtime) {
  for (int ordinal = 0; ordinal < device_count(runtime->device); ordinal++)
    runtime_notice_reset(runtime, device_primary(runtime->device, ordinal));
}

void runtime_prepare_context(Runtime *runtime) {
  DeviceContext *context = device_ensure_context(runtime->device);
  // Kernels in any context use the __managed__ variables of the first device.
  DeviceContext *first = device_primary(runtime->device, device_first(runtime->device));
  runtime_notice_reset(runtime, first);
  if (!context || context->kind != CONTEXT_PRIMARY)
    return;
  if (context != first)
    runtime_notice_reset(runtime, context);
  device_start(runtime->device, context->ordinal);
}

// Frees what cells made, and gives the variables their initial values, in the context as it is. Of
// one that is not primary, the runtime API resets only its own state, which is the variables.
static cudaError_t clean(Runtime *runtime, const DeviceContext *context) {
  if (context->kind == CONTEXT_PRIMARY)
    runtime_release_all(runtime, context, FALSE);
  g_autoptr(GError) error = NULL;
  return device_program_reset(runtime->program, &error) ? cudaSuccess : fail_with(error);
}

static CUresult settle(Runtime *runtime) {
  DEVICE_RELAX_CAPTURE(runtime->device);
  runtime_abandon_captures(runtime, NULL);
  return runtime->driver->cuCtxSynchronize();
}

static cudaError_t destroy(Runtime *runtime, DeviceContext *primary, gboolean has_managed) {
  // Other contexts' kernels may be using those. Waiting would spoil a capture, though.
  if (has_managed && !runtime_is_capturing(runtime)) {
    DEVICE_EACH_CONTEXT (each, runtime->device)
      runtime->driver->cuCtxSynchronize();
  }
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runtime->reset_lock);
  runtime_vacate(runtime, primary, FALSE);
  CUresult result = device_reset(runtime->device, primary);
  g_autoptr(GError) error = NULL;
  return recover(runtime, primary, &error) ? runtime_result(result) : fail_with(error);
}

cudaError_t runtime_reset_context(DeviceContext *context) {
  Runtime *runtime = runtime_current();
  runtime_notice_resets(runtime);
  if (!context->is_active) {
    runtime_restore_flags(runtime, context);
    return cudaSuccess;
  }
  DEVICE_USE(runtime->device, context->handle);
  CUresult settled = settle(runtime);
  RUNTIME_REQUIRE(settled != CUDA_ERROR_NOT_PERMITTED, settled, "it was called by a host function");
  ManagedUse managed = device_program_managed_in(runtime->program, context);
  // After a kernel's fault the context stays, or the end of the cell would not learn of it.
  if (settled || context->kind != CONTEXT_PRIMARY || !device_may_reset(runtime->device) ||
      managed == MANAGED_PINNED)
    return clean(runtime, context);
  return destroy(runtime, context, managed == MANAGED_MOVABLE);
}

static cudaError_t cudaDeviceReset(void) {
  DeviceContext *context = device_ensure_context(runtime_current()->device);
  return context ? runtime_reset_context(context) : cudaSuccess;
}

const RuntimeEntry runtime_reset_entries[] = {
    RUNTIME_ENTRY(cudaDeviceReset),
    {"cudaThreadExit", cudaDeviceReset},
    {NULL},
};
