// Maps the addresses by which host code refers to kernels and device variables to their linker
// names, and from there to what the device program has built or allocated.
#pragma once
#include "device/runtime/call.h"

typedef struct RuntimeSymbols RuntimeSymbols;

RuntimeSymbols *runtime_symbols_new(void);
void runtime_symbols_free(RuntimeSymbols *symbols);

// The name lasts as long as the runtime.
cudaError_t runtime_find_kernel_name(const void *host_address, const char **name);
// Builds the kernel if necessary. The caller releases it.
cudaError_t runtime_find_kernel(const void *host_address, DeviceKernel **kernel);
// Gives the device address of `size` bytes at `offset` in a variable, and checks that they fit.
cudaError_t runtime_find_symbol(const void *host_address, size_t offset, size_t size,
                                void **address);

// The linker name of the kernel that runtime_find_kernel last found for this device, or NULL. A GPU
// does not say which kernel faulted, so the report of a fault names this one.
const char *runtime_last_kernel(Runtime *runtime, int ordinal);
void runtime_forget_last_kernels(Runtime *runtime);
