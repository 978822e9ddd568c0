// Makes a kernel fault, as it would on a GPU, when it uses another device's memory without peer
// access.
//
// The devices share one address space, so the access itself would succeed. But if a kernel only
// ever dereferences a pointer argument, the launch can replace that argument with an address that
// faults, and the kernel notices only when it makes the access.
#pragma once
#include "device/cpu/context.h"

// Replaces each such argument in the parameter buffer that points to memory which the context
// cannot access. `offsets` is the kernel's CpuLowered.dereferenced_pointers.
void cpu_withhold_foreign_pointers(const CpuContext *context, const GArray *offsets,
                                   char *parameters, gsize size);
