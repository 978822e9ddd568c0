#include "device/driver/cpu/entries/registry.h"

struct CpuRegistry {
  GMutex lock;
  GHashTable *kinds, *contexts; // Object → its CpuHandleKind, and its CpuContext or NULL.
};

#define LOCK(device)                                                                               \
  CpuRegistry *registry = cpu_driver_state(device)->registry;                                      \
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&registry -> lock)

CpuRegistry *cpu_registry_new(void) {
  CpuRegistry *registry = g_new(CpuRegistry, 1);
  g_mutex_init(&registry->lock);
  registry->kinds = g_hash_table_new(NULL, NULL);
  registry->contexts = g_hash_table_new(NULL, NULL);
  return registry;
}

void cpu_registry_add(CpuDevice *device, const CpuHandleKind *kind, void *object,
                      CpuContext *context) {
  LOCK(device);
  g_hash_table_insert(registry->kinds, object, (void *)kind);
  g_hash_table_insert(registry->contexts, object, context);
}

static const CpuHandleKind *kind_of(CpuDevice *device, const void *object) {
  LOCK(device);
  return g_hash_table_lookup(registry->kinds, object);
}

gboolean cpu_registry_has(CpuDevice *device, const CpuHandleKind *kind, const void *object) {
  return kind_of(device, object) == kind;
}

CpuContext *cpu_registry_context(CpuDevice *device, const void *object) {
  if (!device->has_several_contexts)
    return device->primaries[0];
  LOCK(device);
  return g_hash_table_lookup(registry->contexts, object);
}

static gboolean unregister(CpuDevice *device, const CpuHandleKind *kind, const void *object) {
  LOCK(device);
  return g_hash_table_lookup(registry->kinds, object) == kind &&
         g_hash_table_remove(registry->kinds, object) &&
         g_hash_table_remove(registry->contexts, object);
}

CUresult cpu_registry_destroy(CpuDevice *device, const CpuHandleKind *kind, void *object) {
  if (!unregister(device, kind, object))
    return CUDA_ERROR_INVALID_HANDLE;
  if (kind->free)
    kind->free(device, object);
  return CUDA_SUCCESS;
}

void cpu_registry_foreach(CpuDevice *device, const CpuHandleKind *kind, const CpuContext *context,
                          GFunc function, void *data) {
  LOCK(device);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, registry->kinds);
  for (void *object = NULL, *found = NULL; g_hash_table_iter_next(&iterator, &object, &found);)
    if ((!kind || found == kind) &&
        (!context || g_hash_table_lookup(registry->contexts, object) == context))
      function(object, data);
}

static void append(void *object, void *list) { g_ptr_array_add(list, object); }

GPtrArray *cpu_registry_list(CpuDevice *device, const CpuHandleKind *kind,
                             const CpuContext *context) {
  GPtrArray *list = g_ptr_array_new();
  cpu_registry_foreach(device, kind, context, append, list);
  return list;
}

void cpu_registry_destroy_in(CpuDevice *device, const CpuContext *context) {
  g_autoptr(GPtrArray) objects = cpu_registry_list(device, NULL, context);
  for (guint i = 0; i < objects->len; i++) {
    // The object may have been destroyed meanwhile, along with its owner.
    const CpuHandleKind *kind = kind_of(device, objects->pdata[i]);
    if (kind && kind->free && !(context && kind->survives_context))
      cpu_registry_destroy(device, kind, objects->pdata[i]);
  }
}

void cpu_registry_free(CpuDevice *device) {
  cpu_registry_destroy_in(device, NULL);
  CpuRegistry *registry = cpu_driver_state(device)->registry;
  g_hash_table_unref(registry->contexts);
  g_hash_table_unref(registry->kinds);
  g_mutex_clear(&registry->lock);
  g_free(registry);
}
