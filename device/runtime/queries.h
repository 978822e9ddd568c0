// Questions that several parts of the runtime ask the driver about devices, streams and pointers.
// They may be asked only during a cell's CUDA call.
#pragma once
#include "device/runtime/call.h"

// Fails, and sets the last error, if cells have no device with this ordinal.
cudaError_t runtime_check_device(int ordinal);
// The value of a device attribute, or 0 if the driver is too old to know the attribute.
int runtime_attribute(int attribute, int ordinal);

// The context that owns a stream, or NULL if the handle is bad or cells cannot see its device.
DeviceContext *runtime_stream_context(CUstream stream);
// The context that owns an allocation, or NULL. Memory from a pool counts as belonging to the
// primary context of its device.
DeviceContext *runtime_pointer_context(const void *pointer);
// The ordinal of the device that an allocation is on, or -1.
int runtime_pointer_device(const void *pointer);
// The type that cudaPointerGetAttributes reports.
enum cudaMemoryType runtime_memory_type(const void *pointer);
