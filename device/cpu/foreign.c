// Replaces the pointer arguments of a launch that refer to another device's memory.
#include "device/cpu/foreign.h"

void cpu_withhold_foreign_pointers(const CpuContext *context, const GArray *offsets,
                                   char *parameters, gsize size) {
  for (guint i = 0; i < offsets->len; i++) {
    gsize offset = g_array_index(offsets, guint, i);
    guint64 address = 0;
    CpuAllocation allocation;
    if (offset + sizeof address > size)
      continue;
    memcpy(&address, parameters + offset, sizeof address);
    if (!cpu_memory_find(context->device->memory, address, &allocation) ||
        cpu_context_can_access(context, &allocation))
      continue;
    address = cpu_memory_withhold(address);
    memcpy(parameters + offset, &address, sizeof address);
  }
}
