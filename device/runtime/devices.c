// Choosing, configuring and waiting for devices.
#include "device/runtime/private.h"

#include "device/driver/cpu/cpu.h"

static int count_devices(void) { return device_count(runtime_current()->device); }

cudaError_t runtime_check_device(int ordinal) {
  if (ordinal >= 0 && ordinal < count_devices())
    return cudaSuccess;
  runtime_fail(cudaErrorInvalidDevice, "there is no device %d: cells see %d%s", ordinal,
               count_devices(),
               device_is_gpu(runtime_current()->device) ? "" : " (--cpu-devices gives more)");
  return cudaErrorInvalidDevice;
}

cudaError_t runtime_start_device(int ordinal) {
  RUNTIME_TRY(runtime_check_device(ordinal));
  runtime_notice_reset(runtime_current(), runtime_primary(ordinal));
  return runtime_result(device_start(runtime_current()->device, ordinal));
}

static cudaError_t give(int *result, int value) {
  RUNTIME_NOT_NULL(result);
  *result = value;
  return cudaSuccess;
}

static cudaError_t cudaGetDeviceCount(int *count) { return give(count, count_devices()); }

static cudaError_t cudaGetDevice(int *ordinal) { return give(ordinal, runtime_ordinal()); }

static cudaError_t cudaSetDevice(int ordinal) {
  RUNTIME_TRY(runtime_start_device(ordinal));
  return runtime_result(device_select(runtime_current()->device, ordinal));
}

static int capability_of(int ordinal) {
  return 10 * runtime_attribute(cudaDevAttrComputeCapabilityMajor, ordinal) +
         runtime_attribute(cudaDevAttrComputeCapabilityMinor, ordinal);
}

// Of the wanted properties it goes by memory alone where the headers are CUDA 12's, whose other
// fields are elsewhere.
static cudaError_t cudaChooseDevice(int *chosen, const struct cudaDeviceProp *wanted) {
  RUNTIME_NOT_NULL(wanted);
  Runtime *runtime = runtime_current();
  int capability = runtime_api_version(runtime) >= 13000 ? 10 * wanted->major + wanted->minor : 0;
  int best = device_first(runtime->device), best_score = -1;
  for (int i = 0; i < count_devices(); i++) {
    int ordinal = (device_first(runtime->device) + i) % count_devices();
    size_t memory = 0;
    RUNTIME_TRY(RUNTIME_DRIVER(cuDeviceTotalMem_v2, &memory, runtime_handle(ordinal)));
    int score = (memory >= wanted->totalGlobalMem) + (capability_of(ordinal) >= capability);
    if (score > best_score) {
      best = ordinal;
      best_score = score;
    }
  }
  return give(chosen, best);
}

static cudaError_t cudaRuntimeGetVersion(int *version) {
  return give(version, runtime_api_version(runtime_current()));
}

static cudaError_t cudaDriverGetVersion(int *version) {
  return RUNTIME_DRIVER(cuDriverGetVersion, version);
}

static cudaError_t cudaDeviceSynchronize(void) { return RUNTIME_DRIVER(cuCtxSynchronize); }

static cudaError_t set_flags(int ordinal, unsigned flags) {
  unsigned schedule = flags & cudaDeviceScheduleMask;
  RUNTIME_REQUIRE(flags <= G_MAXUINT8 && !(schedule & (schedule - 1)), cudaErrorInvalidValue,
                  "invalid flags %#x", flags);
  g_atomic_int_set(&runtime_current()->has_set_flags[ordinal], TRUE);
  // The driver refuses to be told to map host memory, which it always does.
  return RUNTIME_DRIVER(cuDevicePrimaryCtxSetFlags_v2, runtime_handle(ordinal),
                        flags & ~cudaDeviceMapHost);
}

static cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return set_flags(runtime_ordinal(), flags);
}

static cudaError_t cudaGetDeviceFlags(unsigned *flags) {
  RUNTIME_NOT_NULL(flags);
  RUNTIME_TRY(RUNTIME_DRIVER(cuCtxGetFlags, flags));
  const DeviceContext *context = runtime_context();
  *flags |= context && context->kind == CONTEXT_PRIMARY ? cudaDeviceMapHost : 0;
  return cudaSuccess;
}

gboolean runtime_syncs_copies(void) {
  unsigned flags = 0;
  runtime_current()->driver->cuCtxGetFlags(&flags);
  return (flags & CU_CTX_SYNC_MEMOPS) != 0;
}

static cudaError_t cudaInitDevice(int ordinal, unsigned device_flags, unsigned flags) {
  RUNTIME_REQUIRE(flags <= cudaInitDeviceFlagsAreValid, cudaErrorInvalidValue, "invalid flags %#x",
                  flags);
  RUNTIME_TRY(runtime_start_device(ordinal));
  return flags ? set_flags(ordinal, device_flags) : cudaSuccess;
}

static cudaError_t cudaDeviceGetLimit(size_t *value, CUlimit limit) {
  return RUNTIME_DRIVER(cuCtxGetLimit, value, limit);
}

static gboolean was_set_by_earlier_cell(Runtime *runtime, const RuntimeLimit *limit) {
  RUNTIME_LOCK(runtime);
  for (guint i = 0; i < runtime->limits->len; i++) {
    const RuntimeLimit *oldest = &g_array_index(runtime->limits, RuntimeLimit, i);
    if (oldest->context == limit->context && oldest->limit == limit->limit)
      return oldest->cell != limit->cell;
  }
  return FALSE;
}

static cudaError_t cudaDeviceSetLimit(CUlimit limit, size_t value) {
  Runtime *runtime = runtime_current();
  RuntimeLimit earlier = {runtime_context(), limit, .cell = g_atomic_int_get(&runtime->cell)};
  RUNTIME_TRY(cudaDeviceGetLimit(&earlier.value, limit));
  // Some limits are refused once a kernel has relied on them, even to leave them as they are. That
  // must not keep a cell from being run again.
  if (earlier.value == value && was_set_by_earlier_cell(runtime, &earlier))
    return cudaSuccess;
  CUresult result = runtime->driver->cuCtxSetLimit(limit, value);
  gboolean is_heap = limit == CU_LIMIT_MALLOC_HEAP_SIZE;
  RUNTIME_REQUIRE(result != CUDA_ERROR_INVALID_VALUE ||
                      (!is_heap && limit != CU_LIMIT_PRINTF_FIFO_SIZE),
                  result, "the size cannot change once a kernel that calls %s has been launched",
                  is_heap ? "malloc or free" : "printf");
  RUNTIME_REQUIRE(result != CUDA_ERROR_UNSUPPORTED_LIMIT || device_is_gpu(runtime->device), result,
                  "the CPU device has no limit %d, and none for kernels that launch kernels",
                  limit);
  RUNTIME_TRY(runtime_result(result));
  RUNTIME_LOCK(runtime);
  g_array_append_val(runtime->limits, earlier);
  return cudaSuccess;
}

static gboolean take_newest_limit(Runtime *runtime, const DeviceContext *context,
                                  RuntimeLimit *limit) {
  RUNTIME_LOCK(runtime);
  for (guint i = runtime->limits->len; i-- > 0;) {
    *limit = g_array_index(runtime->limits, RuntimeLimit, i);
    if (limit->context == context)
      return g_array_remove_index(runtime->limits, i) != NULL;
  }
  return FALSE;
}

void runtime_restore_flags(Runtime *runtime, const DeviceContext *context) {
  if (context->kind == CONTEXT_PRIMARY &&
      g_atomic_int_exchange(&runtime->has_set_flags[context->ordinal], FALSE))
    runtime->driver->cuDevicePrimaryCtxSetFlags_v2(device_handle(runtime->device, context->ordinal),
                                                   0);
}

void runtime_forget_limits(Runtime *runtime, const DeviceContext *context) {
  for (RuntimeLimit earlier; take_newest_limit(runtime, context, &earlier);)
    continue;
}

void runtime_restore_settings(Runtime *runtime, const DeviceContext *context) {
  runtime_restore_flags(runtime, context);
  for (RuntimeLimit earlier; take_newest_limit(runtime, context, &earlier);)
    runtime->driver->cuCtxSetLimit(earlier.limit, earlier.value);
  if (context->kind == CONTEXT_PRIMARY && !device_is_gpu(runtime->device))
    cpu_reset_context(context->handle);
}

static cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  return RUNTIME_DRIVER(cuCtxGetStreamPriorityRange, least, greatest);
}

const RuntimeEntry runtime_device_entries[] = {
    RUNTIME_ENTRY(cudaGetDeviceCount),
    RUNTIME_ENTRY(cudaGetDevice),
    RUNTIME_ENTRY(cudaSetDevice),
    RUNTIME_ENTRY(cudaChooseDevice),
    RUNTIME_ENTRY(cudaRuntimeGetVersion),
    RUNTIME_ENTRY(cudaDriverGetVersion),
    RUNTIME_ENTRY(cudaDeviceSynchronize),
    {"cudaThreadSynchronize", cudaDeviceSynchronize},
    RUNTIME_ENTRY(cudaSetDeviceFlags),
    RUNTIME_ENTRY(cudaGetDeviceFlags),
    RUNTIME_ENTRY(cudaDeviceGetLimit),
    RUNTIME_ENTRY(cudaDeviceSetLimit),
    RUNTIME_ENTRY(cudaDeviceGetStreamPriorityRange),
    RUNTIME_ENTRY(cudaInitDevice),
    {NULL},
};
