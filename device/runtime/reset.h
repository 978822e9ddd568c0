// Resetting and destroying contexts, and noticing when a library or an embedding program has reset
// a primary context. In each case the runtime and the device program give up what they had there.
#pragma once
#include "device/runtime/call.h"

// As cudaDeviceReset, for this context.
cudaError_t runtime_reset_context(DeviceContext *context);
// Releases all that the interpreter has in a context that is not primary, and destroys the context.
CUresult runtime_destroy_context(Runtime *runtime, DeviceContext *context);
// As runtime_notice_resets, for one primary context, which may be NULL.
void runtime_notice_reset(Runtime *runtime, DeviceContext *primary);
// Checks the ordinal, and makes sure that the device's primary context is active.
cudaError_t runtime_start_device(int ordinal);
