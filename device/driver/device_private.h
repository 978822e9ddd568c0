// The state of a Device, which device.c and context.c share.
#pragma once
#include "device/driver/context.h"
#include "device/driver/cpu/cpu.h"
#include "device/driver/gpu/gpu.h"
#include "device/target/arch.h"

// One of the driver's devices that cells can see.
typedef struct {
  CUdevice handle;
  int capability; // The compute capability, such as 90.
  char name[256];
} DeviceInfo;

struct Device {
  GpuDriver *gpu; // Exactly one of gpu and cpu is set.
  CpuDevice *cpu;
  const Driver *driver;
  const Arch *arch;
  int ptx_version;
  int count, first;
  DeviceInfo *infos; // By ordinal.
  char *fallback_reason;
  Device *_Atomic companion;

  // The handle of a primary context is NULL until it is first started, and is accessed atomically.
  DeviceContext primaries[DEVICE_MAX_COUNT];
  GMutex start_lock; // Held while a primary context is started. It protects retains.
  // How often each primary context has been retained. A reset releases no reference, so each start
  // after a reset adds one.
  int retains[DEVICE_MAX_COUNT];
  gboolean may_reset, has_others; // Atomic.
  GMutex lock;                    // Protects others and by_handle.
  GPtrArray *others;              // Owns every DeviceContext that is not primary.
  GHashTable *by_handle;          // CUcontext → the latest of the others to have that handle.
  GRecMutex contexts_lock;        // Protects created, and is held throughout DEVICE_EACH_CONTEXT.
  GPtrArray *created;             // The contexts that cells have yet to destroy, oldest first.
};

// Starts no context.
void device_contexts_init(Device *device);
// Releases the primary contexts that the device has retained.
void device_contexts_clear(Device *device);
