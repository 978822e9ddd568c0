// Creates and destroys the parts of a device, and stops and restarts the device as a whole.
#include "device/cpu/context.h"

void cpu_device_init(CpuDevice *device) {
  cpu_failure_init(&device->first_failure);
  cpu_output_init(&device->output);
  CpuResources resources = {.failure = &device->first_failure,
                            .memory = device->memory,
                            .output = &device->output,
                            .multiprocessors = device->multiprocessors};
  device->queue = cpu_queue_new(resources, device->threads);
  device->jits = native_jit_pool_new();
  device->processors = g_get_num_processors();
  g_mutex_init(&device->lock);
}

void cpu_device_clear(CpuDevice *device) {
  cpu_queue_free(device->queue);
  native_jit_pool_free(device->jits);
  cpu_output_clear(&device->output);
  cpu_failure_clear(&device->first_failure);
  g_mutex_clear(&device->lock);
}

CUresult cpu_fail(CpuDevice *device, CUresult code, const char *kernel, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  return cpu_failure_record(&device->first_failure, code, kernel, cause);
}

void cpu_interrupt(CpuDevice *device) { cpu_failure_interrupt(&device->first_failure); }

char *cpu_failure(CpuDevice *device, char **kernel) {
  return cpu_failure_describe(&device->first_failure, kernel);
}

void cpu_clear_failure(CpuDevice *device) {
  if (!cpu_failure_code(device))
    return;
  cpu_queue_drain(device->queue, NULL, NULL);
  cpu_output_flush(&device->output);
  cpu_failure_reset(&device->first_failure);
}

gboolean cpu_context_can_access(const CpuContext *context, const CpuAllocation *allocation) {
  if (allocation->kind != CPU_MEMORY_DEVICE || allocation->is_pooled ||
      allocation->ordinal == context->ordinal)
    return TRUE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->device->lock);
  return g_slist_find(context->peers, allocation->context) != NULL;
}
