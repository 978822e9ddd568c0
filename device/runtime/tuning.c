// Memory pools, and the calls that advise a GPU on caches and on where to keep managed memory.
#include "device/runtime/private.h"

cudaError_t runtime_convert_location(CUmemLocation *location) {
  if (location->type != cudaMemLocationTypeDevice)
    return cudaSuccess;
  RUNTIME_TRY(runtime_check_device(location->id));
  location->id = runtime_handle(location->id);
  return cudaSuccess;
}

cudaError_t runtime_convert_access(const CUmemAccessDesc *access, size_t count,
                                   CUmemAccessDesc **converted) {
  RUNTIME_REQUIRE((access || !count) && count <= DEVICE_MAX_COUNT, cudaErrorInvalidValue,
                  "the list of devices is null or too long");
  *converted = g_memdup2(access, count * sizeof *access);
  for (size_t i = 0; i < count; i++)
    RUNTIME_TRY(runtime_convert_location(&(*converted)[i].location));
  return cudaSuccess;
}

static cudaError_t convert_place(int *place) {
  if (*place == cudaCpuDeviceId)
    return cudaSuccess;
  RUNTIME_TRY(runtime_check_device(*place));
  *place = runtime_handle(*place);
  return cudaSuccess;
}

// CUDA 13 names a place by a struct, where 12 used a device's number.
static cudaError_t find_place(struct cudaMemLocation location, gboolean takes_nodes, int *place) {
  RUNTIME_REQUIRE(location.type >= cudaMemLocationTypeDevice &&
                      location.type <= (takes_nodes ? cudaMemLocationTypeHostNumaCurrent
                                                    : cudaMemLocationTypeHost),
                  cudaErrorInvalidValue, "the location's type cannot be %d", location.type);
  gboolean is_device = location.type == cudaMemLocationTypeDevice;
  *place = is_device ? location.id : cudaCpuDeviceId;
  return is_device ? runtime_check_device(location.id) : cudaSuccess;
}

static gboolean concerns_place(enum cudaMemoryAdvise advice) {
  return advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy;
}

static cudaError_t cudaMemPrefetchAsync_12(const void *pointer, size_t size, int place,
                                           CUstream stream) {
  RUNTIME_TRY(convert_place(&place));
  return RUNTIME_DRIVER(cuMemPrefetchAsync, (CUdeviceptr)pointer, size, place,
                        runtime_stream(stream));
}

static cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t size,
                                        struct cudaMemLocation location, unsigned flags,
                                        CUstream stream) {
  RUNTIME_REQUIRE(!flags, cudaErrorInvalidValue, "unknown flags %#x", flags);
  int place = 0;
  RUNTIME_TRY(find_place(location, TRUE, &place));
  return cudaMemPrefetchAsync_12(pointer, size, place, stream);
}

static cudaError_t cudaMemAdvise_12(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                                    int place) {
  if (!concerns_place(advice))
    place = 0; // It may come with any.
  RUNTIME_TRY(convert_place(&place));
  return RUNTIME_DRIVER(cuMemAdvise, (CUdeviceptr)pointer, size, advice, place);
}

static cudaError_t cudaMemAdvise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                                 struct cudaMemLocation location) {
  int place = 0;
  if (concerns_place(advice))
    RUNTIME_TRY(find_place(location, advice == cudaMemAdviseSetPreferredLocation, &place));
  return cudaMemAdvise_12(pointer, size, advice, place);
}

static cudaError_t cudaStreamAttachMemAsync(CUstream stream, void *pointer, size_t size,
                                            unsigned flags) {
  return RUNTIME_DRIVER(cuStreamAttachMemAsync, runtime_stream(stream), (CUdeviceptr)pointer, size,
                        flags);
}

static cudaError_t cudaStreamSetAttribute(CUstream stream, CUlaunchAttributeID attribute,
                                          const void *value) {
  return RUNTIME_DRIVER(cuStreamSetAttribute, runtime_stream(stream), attribute, value);
}

static cudaError_t cudaCtxResetPersistingL2Cache(void) {
  return RUNTIME_DRIVER(cuCtxResetPersistingL2Cache);
}

static cudaError_t cudaDeviceGetCacheConfig(int *preference) {
  return RUNTIME_DRIVER(cuCtxGetCacheConfig, preference);
}

static cudaError_t cudaDeviceSetCacheConfig(int preference) {
  return RUNTIME_DRIVER(cuCtxSetCacheConfig, preference);
}

// Only Kepler had a choice of bank sizes, and CUDA lets other devices ignore the request.
static cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig size) {
  return runtime_result(size <= cudaSharedMemBankSizeEightByte ? cudaSuccess
                                                               : cudaErrorInvalidValue);
}

static cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *size) {
  RUNTIME_NOT_NULL(size);
  *size = cudaSharedMemBankSizeFourByte;
  return cudaSuccess;
}

static cudaError_t cudaProfilerStart(void) { return RUNTIME_DRIVER(cuProfilerStart); }

static cudaError_t cudaProfilerStop(void) { return RUNTIME_DRIVER(cuProfilerStop); }

static cudaError_t cudaDeviceGetDefaultMemPool(CUmemoryPool *pool, int ordinal) {
  RUNTIME_TRY(runtime_check_device(ordinal));
  return RUNTIME_DRIVER(cuDeviceGetDefaultMemPool, pool, runtime_handle(ordinal));
}

static cudaError_t cudaDeviceGetMemPool(CUmemoryPool *pool, int ordinal) {
  RUNTIME_TRY(runtime_check_device(ordinal));
  return RUNTIME_DRIVER(cuDeviceGetMemPool, pool, runtime_handle(ordinal));
}

static cudaError_t cudaDeviceSetMemPool(int ordinal, CUmemoryPool pool) {
  RUNTIME_TRY(runtime_check_device(ordinal));
  return RUNTIME_DRIVER(cuDeviceSetMemPool, runtime_handle(ordinal), pool);
}

static cudaError_t cudaMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  RUNTIME_NOT_NULL(properties);
  CUmemPoolProps converted = *properties;
  RUNTIME_TRY(runtime_convert_location(&converted.location));
  CUresult result = runtime_current()->driver->cuMemPoolCreate(pool, &converted);
  RUNTIME_TRY(runtime_result_needing(result, "pools of host, managed or shareable memory"));
  return runtime_acquire(RESOURCE_POOL, result, pool);
}

static cudaError_t cudaMemPoolDestroy(CUmemoryPool pool) {
  return runtime_release(RESOURCE_POOL, pool);
}

static cudaError_t cudaMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute,
                                           void *value) {
  return RUNTIME_DRIVER(cuMemPoolGetAttribute, pool, attribute, value);
}

static cudaError_t cudaMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute,
                                           void *value) {
  return RUNTIME_DRIVER(cuMemPoolSetAttribute, pool, attribute, value);
}

static cudaError_t cudaMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access,
                                        size_t count) {
  g_autofree CUmemAccessDesc *converted = NULL;
  RUNTIME_TRY(runtime_convert_access(access, count, &converted));
  return RUNTIME_DRIVER(cuMemPoolSetAccess, pool, converted, count);
}

static cudaError_t cudaMemPoolTrimTo(CUmemoryPool pool, size_t size) {
  return RUNTIME_DRIVER(cuMemPoolTrimTo, pool, size);
}

const RuntimeEntry runtime_tuning_entries[] = {
    {"cudaMemPrefetchAsync_v2", cudaMemPrefetchAsync},
    {"cudaMemAdvise_v2", cudaMemAdvise},
    RUNTIME_CUDA_12_ENTRY(cudaMemPrefetchAsync),
    RUNTIME_ENTRY(cudaMemPrefetchAsync),
    RUNTIME_CUDA_12_ENTRY(cudaMemAdvise),
    RUNTIME_ENTRY(cudaMemAdvise),
    RUNTIME_ENTRY(cudaStreamAttachMemAsync),
    RUNTIME_ENTRY(cudaStreamSetAttribute),
    RUNTIME_ENTRY(cudaCtxResetPersistingL2Cache),
    RUNTIME_ENTRY(cudaDeviceGetCacheConfig),
    RUNTIME_ENTRY(cudaDeviceSetCacheConfig),
    RUNTIME_ENTRY(cudaDeviceSetSharedMemConfig),
    RUNTIME_ENTRY(cudaDeviceGetSharedMemConfig),
    RUNTIME_ENTRY(cudaProfilerStart),
    RUNTIME_ENTRY(cudaProfilerStop),
    RUNTIME_ENTRY(cudaDeviceGetDefaultMemPool),
    RUNTIME_ENTRY(cudaDeviceGetMemPool),
    RUNTIME_ENTRY(cudaDeviceSetMemPool),
    RUNTIME_ENTRY(cudaMemPoolCreate),
    RUNTIME_ENTRY(cudaMemPoolDestroy),
    RUNTIME_ENTRY(cudaMemPoolGetAttribute),
    RUNTIME_ENTRY(cudaMemPoolSetAttribute),
    RUNTIME_ENTRY(cudaMemPoolSetAccess),
    RUNTIME_ENTRY(cudaMemPoolTrimTo),
    {NULL},
};
