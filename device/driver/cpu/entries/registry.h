// The registry of the objects that the driver has given out as handles. A handle comes from user
// code, so it is looked up here before it is dereferenced. Thread-safe.
#pragma once
#include "device/driver/cpu/entries/state.h"

typedef struct CpuRegistry CpuRegistry;

// A kind of handle. Each kind has one static instance, whose address identifies it.
typedef struct {
  // NULL if another object owns the objects of this kind, as a module owns its kernels.
  void (*free)(CpuDevice *device, void *object);
  gboolean survives_context; // The object is kept when its context is destroyed.
} CpuHandleKind;

CpuRegistry *cpu_registry_new(void);
// Frees the device's registry, and the objects that the program has left in it.
void cpu_registry_free(CpuDevice *device);

// context is NULL for an object that belongs to no context, such as a graph.
void cpu_registry_add(CpuDevice *device, const CpuHandleKind *kind, void *object,
                      CpuContext *context);
gboolean cpu_registry_has(CpuDevice *device, const CpuHandleKind *kind, const void *object);
CpuContext *cpu_registry_context(CpuDevice *device, const void *object);
// Removes and frees the object. Fails if it is not a handle of this kind.
CUresult cpu_registry_destroy(CpuDevice *device, const CpuHandleKind *kind, void *object);

// Calls the function for each object of a kind and a context, where NULL matches any. The registry
// is locked meanwhile, so no object can be destroyed, and the function must not use the registry.
void cpu_registry_foreach(CpuDevice *device, const CpuHandleKind *kind, const CpuContext *context,
                          GFunc function, void *data);
// The objects that cpu_registry_foreach would visit. The caller frees the array.
GPtrArray *cpu_registry_list(CpuDevice *device, const CpuHandleKind *kind,
                             const CpuContext *context);
// Destroys the objects of a context that is ending, or every object if the context is NULL. The
// device must be idle.
void cpu_registry_destroy_in(CpuDevice *device, const CpuContext *context);
