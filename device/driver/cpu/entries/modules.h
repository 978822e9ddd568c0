// Modules on the CPU device, which are loaded from a DriverImage. A module owns its kernels and the
// storage of its variables. A CUfunction is a CpuKernel.
#pragma once
#include "device/driver/cpu/entries/entries.h"

// Succeeds if the handle is a kernel of a module that is loaded.
CUresult cpu_check_function(CpuDevice *device, CUfunction handle);
// Why cuModuleGetFunction could not lower this kernel, or NULL. The module owns the text.
const char *cpu_module_kernel_error(CpuDevice *device, CUmodule module, const char *name);
