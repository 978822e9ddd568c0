// What device.c and context.c share.
#pragma once
#include "device/driver/context.h"
#include "device/driver/cpu/cpu.h"
#include "device/driver/gpu/gpu.h"
#include "device/target/arch.h"

// Exactly one of gpus and cpu is set.
struct Device {
  Gpus *gpus;
  CpuDevice *cpu;
  const Driver *driver;
  const Arch *arch;
  int ptx_version;
  int count, first;
  char *fallback_reason;

  DeviceContext primaries[DEVICE_MAX_COUNT]; // A handle is NULL until it is first started. Atomic.
  GMutex start_lock;
  gboolean may_reset, has_others; // Atomic.
  GMutex lock;                    // For the next two.
  GPtrArray *others;              // Owns all that are not primary.
  GHashTable *by_handle;          // The latest of them to have each handle.
  GRecMutex contexts_lock;        // For the next, and held throughout DEVICE_EACH_CONTEXT.
  GPtrArray *created;             // Those that cells have yet to destroy, oldest first.
};

// For a device whose first primary context has been made.
void device_contexts_init(Device *device);
void device_contexts_clear(Device *device);
