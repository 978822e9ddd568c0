// The handle registry, until device/driver has its own.
#include "device/cpu/context.h"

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
