// The entries that find devices, and that create, reset and destroy contexts. Ending a context
// frees what the program has left in it.
#include "device/driver/cpu/entries/contexts.h"
#include "device/driver/cpu/entries/streams.h"
#include "device/driver/cpu/graph/capture.h"

CUresult cpu_cuInit(unsigned flags) { return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS; }

CUresult cpu_cuDeviceGetCount(int *count) {
  CPU_ENTER();
  CPU_REQUIRE(count, CUDA_ERROR_INVALID_VALUE);
  *count = device->count;
  return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGet(CUdevice *handle, int ordinal) {
  CPU_ENTER();
  CPU_REQUIRE(handle, CUDA_ERROR_INVALID_VALUE);
  *handle = ordinal;
  return cpu_check_ordinal(device, ordinal);
}

CUresult cpu_cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice ordinal) {
  CPU_ENTER();
  CPU_REQUIRE(handle, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(cpu_check_context_flags(flags));
  CPU_TRY(cpu_check_ordinal(device, ordinal));
  CpuContext *context = cpu_context_new(device, ordinal);
  context->flags = flags;
  cpu_context_activate(context);
  cpu_push_context(context);
  *handle = context;
  return CUDA_SUCCESS;
}

static void free_contents(CpuDevice *device, CpuContext *context) {
  g_autoptr(GPtrArray) objects = cpu_registry_list(device, NULL, context);
  for (guint i = 0; i < objects->len; i++)
    cpu_capture_forget(objects->pdata[i]);
  cpu_registry_destroy_in(device, context);
  cpu_memory_release_all(device->memory, context, G_MAXUINT);
  g_autoptr(GList) streams = cpu_queue_take_default_streams(device->queue, &context->streams);
  for (GList *stream = streams; stream; stream = stream->next) {
    cpu_capture_forget(stream->data);
    cpu_queue_remove_stream(device->queue, stream->data);
  }
}

static CUresult end_context(CpuDevice *device, CpuContext *context) {
  // This waits for every context, since the kernels of another may be using this one's memory.
  CPU_REQUIRE(cpu_synchronize(device, NULL) != CUDA_ERROR_NOT_PERMITTED, CUDA_ERROR_NOT_PERMITTED);
  context->is_destroyed = TRUE;
  free_contents(device, context);
  cpu_context_restore_defaults(context);
  return CUDA_SUCCESS;
}

CUresult cpu_cuCtxDestroy_v2(CUcontext context) {
  CPU_ENTER();
  CPU_REQUIRE(context, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(cpu_check_context(device, context));
  CPU_REQUIRE(context != device->primaries[context->ordinal], CUDA_ERROR_INVALID_CONTEXT);
  CPU_TRY(end_context(device, context));
  if (context == cpu_current_context())
    cpu_pop_context();
  return CUDA_SUCCESS;
}

// Starts an entry for a primary context by declaring `state` and `primary`, and taking the lock.
#define ENTER_PRIMARY(ordinal)                                                                     \
  CPU_ENTER();                                                                                     \
  CPU_TRY(cpu_check_ordinal(device, ordinal));                                                     \
  CpuDriverState *state = cpu_driver_state(device);                                                \
  CpuContext *primary = device->primaries[ordinal];                                                \
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&state -> primary_lock)

static CUresult retain_primary(CUdevice ordinal) {
  ENTER_PRIMARY(ordinal);
  if (primary->is_destroyed)
    cpu_context_activate(primary);
  state->retains[ordinal]++;
  return CUDA_SUCCESS;
}

CUresult cpu_cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice ordinal) {
  CPU_REQUIRE(context, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(retain_primary(ordinal));
  // The user's pointer is not written under the lock, because a fault would leave the lock held.
  *context = cpu_current_device()->primaries[ordinal];
  return CUDA_SUCCESS;
}

// A reset releases no reference, and the next retain makes the context active again.
CUresult cpu_cuDevicePrimaryCtxReset_v2(CUdevice ordinal) {
  ENTER_PRIMARY(ordinal);
  return primary->is_destroyed ? CUDA_SUCCESS : end_context(device, primary);
}

CUresult cpu_cuDevicePrimaryCtxRelease_v2(CUdevice ordinal) {
  ENTER_PRIMARY(ordinal);
  CPU_REQUIRE(state->retains[ordinal] > 0, CUDA_ERROR_INVALID_CONTEXT);
  if (state->retains[ordinal] == 1 && !primary->is_destroyed)
    CPU_TRY(end_context(device, primary));
  state->retains[ordinal]--;
  return CUDA_SUCCESS;
}
