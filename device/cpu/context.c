// Failures and handles.
#include "device/cpu/context.h"

CUresult cpu_fail(CpuDevice *device, CUresult code, const char *kernel, const char *format, ...) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  if (!g_atomic_int_compare_and_exchange(&device->failure, CUDA_SUCCESS, code))
    return cpu_failure_code(device);
  va_list arguments;
  va_start(arguments, format);
  device->failure_cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  device->failed_kernel = g_strdup(kernel);
  return code;
}

// An interrupt is the failure that has no cause, since a signal handler cannot allocate one.
void cpu_interrupt(CpuDevice *device) {
  g_atomic_int_compare_and_exchange(&device->failure, CUDA_SUCCESS, CUDA_ERROR_LAUNCH_FAILED);
}

gboolean cpu_is_interrupted(CpuDevice *device) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  return cpu_failure_code(device) && !device->failure_cause;
}

void cpu_name_interrupted_kernel(CpuDevice *device, const char *kernel) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  if (!device->failure_cause && !device->failed_kernel)
    device->failed_kernel = g_strdup(kernel);
}

char *cpu_failure(CpuDevice *device, char **kernel) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  if (kernel)
    *kernel = g_strdup(device->failed_kernel);
  if (!cpu_failure_code(device))
    return NULL;
  return g_strdup(device->failure_cause ? device->failure_cause : "interrupted");
}

void cpu_clear_failure(CpuDevice *device) {
  if (!cpu_failure_code(device))
    return;
  cpu_queue_drain(device->queue, NULL, NULL);
  cpu_output_flush(&device->output);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  g_clear_pointer(&device->failure_cause, g_free);
  g_clear_pointer(&device->failed_kernel, g_free);
  g_atomic_int_set(&device->failure, CUDA_SUCCESS);
}

void cpu_handle_add(CpuDevice *device, const CpuHandleType *type, void *object) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  g_hash_table_insert(device->handles, object, (void *)type);
  g_hash_table_insert(device->owners, object, cpu_current_context());
}

CpuContext *cpu_handle_context(CpuDevice *device, const void *object) {
  if (!device->has_several_contexts)
    return device->primaries[0];
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  return g_hash_table_lookup(device->owners, object);
}

gboolean cpu_handle_is(CpuDevice *device, const CpuHandleType *type, const void *object) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  return g_hash_table_lookup(device->handles, object) == type;
}

CUresult cpu_handle_destroy(CpuDevice *device, const CpuHandleType *type, void *object) {
  g_mutex_lock(&device->lock);
  gboolean found = g_hash_table_lookup(device->handles, object) == type &&
                   g_hash_table_remove(device->handles, object);
  if (found)
    g_hash_table_remove(device->owners, object);
  g_mutex_unlock(&device->lock);
  if (!found)
    return CUDA_ERROR_INVALID_HANDLE;
  type->free(device, object);
  return CUDA_SUCCESS;
}
