// The Driver API's calls for contexts. Those that begin or end a context's life come here on a GPU
// too, since the interpreter keeps kernels, variables and handles in it.
#include "device/runtime/private.h"

#include "device/driver/cpu/cpu.h"

#define DEVICE runtime_current()->device
#define DRIVER runtime_current()->driver

enum { CONTEXT_API_VERSION = 3020 };

static CUresult adopt(CUresult created) {
  if (created == CUDA_SUCCESS)
    device_adopt_context(DEVICE);
  return created;
}

static CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
  return adopt(device_is_gpu(DEVICE) ? RUNTIME_FORWARD(cuCtxCreate_v2, context, flags, device)
                                     : cpu_create_context(context, flags, device));
}

static CUresult cuCtxCreate_v3(CUcontext *context, const void *affinities, int count,
                               unsigned flags, CUdevice device) {
  if (device_is_gpu(DEVICE))
    return adopt(RUNTIME_FORWARD(cuCtxCreate_v3, context, affinities, count, flags, device));
  return affinities && count ? CUDA_ERROR_NOT_SUPPORTED : cuCtxCreate_v2(context, flags, device);
}

// The Driver API's CUctxCreateParams.
typedef struct {
  const void *affinities;
  int affinity_count;
  const void *graphics;
} Creation;

static CUresult cuCtxCreate_v4(CUcontext *context, const Creation *wanted, unsigned flags,
                               CUdevice device) {
  if (device_is_gpu(DEVICE))
    return adopt(RUNTIME_FORWARD(cuCtxCreate_v4, context, wanted, flags, device));
  Creation given = wanted ? *wanted : (Creation){NULL};
  return given.graphics
             ? CUDA_ERROR_NOT_SUPPORTED
             : cuCtxCreate_v3(context, given.affinities, given.affinity_count, flags, device);
}

void runtime_vacate(Runtime *runtime, const DeviceContext *context, gboolean is_last) {
  DEVICE_USE(runtime->device, context->handle);
  DEVICE_RELAX_CAPTURE(runtime->device);
  runtime_release_all(runtime, context, is_last);
  device_program_evict(runtime->program);
}

CUresult runtime_destroy_context(Runtime *runtime, DeviceContext *context) {
  runtime_vacate(runtime, context, TRUE);
  return device_destroy_context(runtime->device, context);
}

static CUresult cuCtxDestroy_v2(CUcontext handle) {
  DeviceContext *context = device_find_context(DEVICE, handle);
  if (!context && device_is_gpu(DEVICE))
    return RUNTIME_FORWARD(cuCtxDestroy_v2, handle);
  if (!context || context->kind == CONTEXT_PRIMARY)
    return handle ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
  return cpu_is_in_callback() ? CUDA_ERROR_NOT_PERMITTED
                              : runtime_destroy_context(runtime_current(), context);
}

static CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  int ordinal = device_find_ordinal(DEVICE, device);
  DeviceContext *primary = ordinal < 0 ? NULL : runtime_primary(ordinal);
  if (primary)
    return (CUresult)runtime_reset_context(primary);
  return device_is_gpu(DEVICE) ? RUNTIME_FORWARD(cuDevicePrimaryCtxReset_v2, device)
                               : CUDA_ERROR_INVALID_DEVICE;
}

const RuntimeEntry runtime_lifetime_entries[] = {
    RUNTIME_ENTRY(cuCtxCreate_v2),
    RUNTIME_ENTRY(cuCtxCreate_v3),
    RUNTIME_ENTRY(cuCtxCreate_v4),
    RUNTIME_ENTRY(cuCtxDestroy_v2),
    RUNTIME_ENTRY(cuDevicePrimaryCtxReset_v2),
    {NULL},
};

// The rest are for the CPU device, whose primary contexts the interpreter has retained too.

static CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  if (runtime_check_device(device))
    return CUDA_ERROR_INVALID_DEVICE;
  if (!context)
    return CUDA_ERROR_INVALID_VALUE;
  Runtime *runtime = runtime_current();
  device_start(runtime->device, device);
  *context = runtime_primary(device)->handle;
  RUNTIME_LOCK(runtime);
  runtime->retains[device]++;
  return CUDA_SUCCESS;
}

static CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  if (runtime_check_device(device))
    return CUDA_ERROR_INVALID_DEVICE;
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime);
  if (!runtime->retains[device])
    return CUDA_ERROR_INVALID_CONTEXT;
  runtime->retains[device]--;
  return CUDA_SUCCESS;
}

// For the calls where no handle means the current context.
static CUresult check_given(CUcontext handle) {
  return DRIVER->cuCtxGetId(handle, &(unsigned long long){0});
}

static CUresult cuCtxGetApiVersion(CUcontext handle, unsigned *version) {
  CUresult result = version ? check_given(handle) : CUDA_ERROR_INVALID_VALUE;
  if (result == CUDA_SUCCESS)
    *version = CONTEXT_API_VERSION;
  return result;
}

static CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext handle) {
  if (!handle || !device)
    return DRIVER->cuCtxGetDevice(device);
  const DeviceContext *context = device_find_context(DEVICE, handle);
  if (context)
    *device = context->ordinal;
  return context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult cuCtxSynchronize_v2(CUcontext handle) {
  CUresult result = check_given(handle);
  if (result)
    return result;
  DEVICE_USE(DEVICE, handle ? handle : runtime_context_handle());
  return DRIVER->cuCtxSynchronize();
}

static CUresult cuCtxSetFlags(unsigned flags) { return cpu_set_context_flags(flags); }

const RuntimeEntry runtime_context_entries[] = {
    RUNTIME_ENTRY(cuDevicePrimaryCtxRetain),
    RUNTIME_ENTRY(cuDevicePrimaryCtxRelease_v2),
    RUNTIME_ENTRY(cuCtxGetApiVersion),
    RUNTIME_ENTRY(cuCtxGetDevice_v2),
    RUNTIME_ENTRY(cuCtxSynchronize_v2),
    RUNTIME_ENTRY(cuCtxSetFlags),
    {NULL},
};
