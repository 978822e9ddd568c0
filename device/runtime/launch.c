// Kernel launches. For <<<>>>, Clang pushes the configuration and calls the kernel's host stub,
// which pops it and calls cudaLaunchKernel.
#include "device/runtime/graph.h"

#include "base/ir/ir.h"

// The arguments of one launch can run another, so configurations nest. They lie in a ring because
// an exception or a fault between push and pop leaves one behind.
#define NESTED_LAUNCHES 16

static _Thread_local struct {
  cudaLaunchConfig_t ring[NESTED_LAUNCHES];
  guint top, count;
} pending;

static unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, CUstream stream) {
  pending.ring[++pending.top % NESTED_LAUNCHES] = (cudaLaunchConfig_t){grid, block, shared, stream};
  pending.count = MIN(pending.count + 1, NESTED_LAUNCHES);
  return 0;
}

// The stub goes on whatever this returns. With no configuration it launches an empty grid.
static cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                              CUstream *stream) {
  cudaLaunchConfig_t config = {0};
  gboolean is_configured = pending.count > 0;
  if (is_configured) {
    config = pending.ring[pending.top-- % NESTED_LAUNCHES];
    pending.count--;
  }
  *grid = config.gridDim;
  *block = config.blockDim;
  *shared = config.dynamicSmemBytes;
  *stream = config.stream;
  return runtime_result(is_configured ? cudaSuccess : cudaErrorMissingConfiguration);
}

// The limits on x, y and z are three attributes in a row.
static char *explain_extent(const char *what, dim3 extent, int limit_x) {
  const unsigned sizes[] = {extent.x, extent.y, extent.z};
  for (int axis = 0; axis < 3; axis++) {
    unsigned limit = runtime_attribute(limit_x + axis, runtime_ordinal());
    if (sizes[axis] < 1 || sizes[axis] > limit)
      return g_strdup_printf("its %s's %c size is %u, and must be from 1 to %u", what, "xyz"[axis],
                             sizes[axis], limit);
  }
  return NULL;
}

static char *explain_threads(dim3 block, unsigned limit, const char *whose) {
  guint64 threads = (guint64)block.x * block.y * block.z;
  return threads <= limit ? NULL
                          : g_strdup_printf("its block has %" G_GUINT64_FORMAT
                                            " threads, and the %s limit is %u",
                                            threads, whose, limit);
}

static char *explain_shape(const cudaLaunchConfig_t *config) {
  char *cause = explain_extent("grid", config->gridDim, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  if (!cause)
    cause = explain_extent("block", config->blockDim, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  if (!cause)
    cause = explain_threads(
        config->blockDim,
        runtime_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, runtime_ordinal()),
        "device's");
  return cause;
}

static char *explain_resources(CUfunction function, const cudaLaunchConfig_t *config) {
  const Driver *driver = runtime_current()->driver;
  int threads = 0, shared = 0;
  if (driver->cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function) ||
      driver->cuFuncGetAttribute(&shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                 function))
    return NULL;
  if (config->dynamicSmemBytes <= (size_t)shared)
    return explain_threads(config->blockDim, threads, "kernel's");
  return g_strdup_printf("it asks for %zu bytes of dynamic shared memory, and the kernel's limit "
                         "is %d (cudaFuncSetAttribute can raise it)",
                         config->dynamicSmemBytes, shared);
}

static char *explain_stream(CUstream stream) {
  const DeviceContext *owner = runtime_stream_context(stream);
  if (!owner || owner == runtime_context())
    return NULL;
  if (owner->ordinal == runtime_ordinal())
    return g_strdup("its stream is another context's");
  return g_strdup_printf("its stream is device %d's, and the current device is %d", owner->ordinal,
                         runtime_ordinal());
}

// The driver checks a launch, but says only that it is invalid.
static cudaError_t refuse(DeviceKernel *kernel, const cudaLaunchConfig_t *config, int code) {
  g_autofree char *cause = NULL;
  if (code == CUDA_ERROR_INVALID_VALUE && (cause = explain_shape(config)))
    code = cudaErrorInvalidConfiguration;
  else if (code == CUDA_ERROR_INVALID_VALUE || code == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
    cause = explain_resources(device_kernel_function(kernel), config);
  else if (code == CUDA_ERROR_INVALID_HANDLE)
    cause = explain_stream(config->stream);
  else if (code == CUDA_ERROR_NOT_SUPPORTED && config->numAttrs &&
           !device_is_gpu(runtime_current()->device))
    cause = g_strdup("the CPU device has no thread block clusters or device-updatable nodes");
  g_autofree char *name = ir_demangle(device_kernel_name(kernel));
  return runtime_fail(code, "the kernel '%s' was not launched%s%s", name, cause ? ": " : "",
                      cause ? cause : "");
}

// The two APIs' launch attributes have the same numbers and layout.
G_STATIC_ASSERT(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));

CUlaunchConfig runtime_convert_launch(const cudaLaunchConfig_t *config) {
  dim3 grid = config->gridDim, block = config->blockDim;
  return (CUlaunchConfig){grid.x,
                          grid.y,
                          grid.z,
                          block.x,
                          block.y,
                          block.z,
                          MIN(config->dynamicSmemBytes, G_MAXUINT),
                          runtime_stream(config->stream),
                          (CUlaunchAttribute *)config->attrs,
                          config->numAttrs};
}

static CUresult submit(CUfunction function, const cudaLaunchConfig_t *config, void **arguments) {
  const Driver *driver = runtime_current()->driver;
  CUlaunchConfig launch = runtime_convert_launch(config);
  if (launch.numAttrs)
    return driver->cuLaunchKernelEx(&launch, function, arguments, NULL);
  return driver->cuLaunchKernel(function, launch.gridDimX, launch.gridDimY, launch.gridDimZ,
                                launch.blockDimX, launch.blockDimY, launch.blockDimZ,
                                launch.sharedMemBytes, launch.hStream, arguments, NULL);
}

static cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function,
                                       void **arguments) {
  RUNTIME_NOT_NULL(config);
  if (config->numAttrs)
    RUNTIME_NOT_NULL(config->attrs);
  g_autoptr(DeviceKernel) kernel = NULL;
  RUNTIME_TRY(runtime_find_kernel(function, &kernel));
  if (runtime_is_capturing(runtime_current()))
    runtime_pin_kernel(runtime_current(), kernel, function);
  CUresult result = submit(device_kernel_function(kernel), config, arguments);
  return result ? refuse(kernel, config, result) : cudaSuccess;
}

static cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                    size_t shared, CUstream stream) {
  cudaLaunchConfig_t config = {grid, block, shared, stream};
  return cudaLaunchKernelExC(&config, function, arguments);
}

static cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                               void **arguments, size_t shared, CUstream stream) {
  cudaLaunchAttribute attribute = {.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
  cudaLaunchConfig_t config = {grid, block, shared, stream, &attribute, 1};
  return cudaLaunchKernelExC(&config, function, arguments);
}

const RuntimeEntry runtime_launch_entries[] = {
    RUNTIME_ENTRY(__cudaPushCallConfiguration),
    RUNTIME_ENTRY(__cudaPopCallConfiguration),
    RUNTIME_ENTRY(cudaLaunchKernel),
    RUNTIME_ENTRY(cudaLaunchKernelExC),
    RUNTIME_ENTRY(cudaLaunchCooperativeKernel),
    {NULL},
};
