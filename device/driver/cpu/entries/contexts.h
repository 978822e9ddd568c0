// The contexts of the CPU device. The device owns every context until it is closed, even one that
// has been destroyed, so no handle is ever reused.
#pragma once
#include "device/driver/cpu/entries/entries.h"

// Creates the primary contexts, which are inactive until they are retained.
void cpu_contexts_init(CpuDevice *device);
void cpu_contexts_clear(CpuDevice *device);
// Creates an inactive context with the default flags and limits.
CpuContext *cpu_context_new(CpuDevice *device, int ordinal);
// Makes an inactive context usable, and gives it a new id.
void cpu_context_activate(CpuContext *context);
// Gives an idle context the flags, limits, empty heap and lack of peers that a new context has.
void cpu_context_restore_defaults(CpuContext *context);
// Removes the context's access to its peers, and the access of other contexts to it.
void cpu_disable_peers(CpuContext *context);

// Succeeds if the handle is an active context of the device.
CUresult cpu_check_context(CpuDevice *device, const CpuContext *handle);
CUresult cpu_check_context_flags(unsigned flags);
