#include "device/runtime/queries.h"

#include "device/runtime/errors.h"

cudaError_t runtime_check_device(int ordinal) {
  const Device *device = runtime_current()->device;
  if (ordinal >= 0 && ordinal < device_count(device))
    return cudaSuccess;
  runtime_fail(cudaErrorInvalidDevice, "there is no device %d: cells see %d%s", ordinal,
               device_count(device), device_is_gpu(device) ? "" : " (--cpu-devices gives more)");
  return cudaErrorInvalidDevice;
}

int runtime_attribute(int attribute, int ordinal) {
  int value = 0;
  return runtime_current()->driver->cuDeviceGetAttribute(&value, attribute, runtime_handle(ordinal))
             ? 0
             : value;
}

DeviceContext *runtime_stream_context(CUstream stream) {
  Runtime *runtime = runtime_current();
  CUcontext handle = NULL;
  runtime->driver->cuStreamGetCtx(runtime_stream(stream), &handle);
  return device_find_context(runtime->device, handle);
}

// Cells number the devices differently from the driver only when they are shown a single GPU.
int runtime_pointer_device(const void *pointer) {
  Runtime *runtime = runtime_current();
  if (device_count(runtime->device) == 1)
    return 0;
  int ordinal = -1;
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
  runtime->driver->cuPointerGetAttributes(1, &wanted, &(void *){&ordinal}, (CUdeviceptr)pointer);
  return ordinal < device_count(runtime->device) ? MAX(ordinal, -1) : -1;
}

DeviceContext *runtime_pointer_context(const void *pointer) {
  Runtime *runtime = runtime_current();
  if (!device_has_several_contexts(runtime->device))
    return runtime_primary(0);
  CUcontext handle = NULL;
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_CONTEXT;
  runtime->driver->cuPointerGetAttributes(1, &wanted, &(void *){&handle}, (CUdeviceptr)pointer);
  if (handle)
    return device_find_context(runtime->device, handle);
  int ordinal = runtime_pointer_device(pointer);
  return ordinal < 0 ? NULL : runtime_primary(ordinal);
}

enum cudaMemoryType runtime_memory_type(const void *pointer) {
  unsigned type = 0, is_managed = FALSE;
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                  CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void *values[] = {&type, &is_managed};
  runtime_current()->driver->cuPointerGetAttributes(G_N_ELEMENTS(wanted), wanted, values,
                                                    (CUdeviceptr)pointer);
  // The two APIs use the same numbers for host and device memory.
  return is_managed ? cudaMemoryTypeManaged : type;
}
