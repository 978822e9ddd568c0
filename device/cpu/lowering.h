// Lowers a kernel for the CPU device, with the kernel's constants in the device's memory.
#pragma once
#include "device/cpu/memory.h"
#include "device/simt/lower/lower.h"

// As lower_kernel. The kernel must be cleared whether or not this succeeds.
gboolean cpu_lower(CpuLowered *kernel, CpuMemory *memory, GError **error);
// The same, with the passes of the checker or the profiler.
gboolean cpu_lower_with_hooks(CpuLowered *kernel, CpuMemory *memory, LowerHooks *hooks,
                              GError **error);
void cpu_lowered_clear(CpuLowered *kernel, CpuMemory *memory);
