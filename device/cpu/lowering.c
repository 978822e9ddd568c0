// Connects the lowering to the device's allocator.
#include "device/cpu/lowering.h"

static guint64 allocate_constants(void *memory, gsize size) {
  return cpu_memory_allocate(memory, CPU_MEMORY_INTERNAL, size);
}

gboolean cpu_lower_with_hooks(CpuLowered *kernel, CpuMemory *memory, LowerHooks *hooks,
                              GError **error) {
  return lower_kernel(kernel, (LowerAllocator){.allocate = allocate_constants, .data = memory},
                      hooks, error);
}

gboolean cpu_lower(CpuLowered *kernel, CpuMemory *memory, GError **error) {
  return cpu_lower_with_hooks(kernel, memory, NULL, error);
}

void cpu_lowered_clear(CpuLowered *kernel, CpuMemory *memory) {
  cpu_memory_release(memory, CPU_MEMORY_INTERNAL, kernel->constants);
  lower_kernel_clear(kernel);
}
