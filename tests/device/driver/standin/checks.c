// What the Driver API reference demands of particular calls' arguments and timing.
#include "tests/device/driver/standin/standin.h"

#define BACKEND cpu_driver()

static gboolean is_zero(const void *bytes, gsize size) {
  for (gsize i = 0; i < size; i++)
    if (((const char *)bytes)[i])
      return FALSE;
  return TRUE;
}

static CUresult get_version(int *version) {
  *version = standin_version();
  return CUDA_SUCCESS;
}

static CUresult get_name(char *name, int length, CUdevice device) {
  g_snprintf(name, length, "Stand-in sm_%d", standin_capability(device));
  return CUDA_SUCCESS;
}

static CUresult get_attribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *value = standin_capability(device) / 10;
  else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *value = standin_capability(device) % 10;
  else if (standin_version() < 13000 && attribute > CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)
    return CUDA_ERROR_INVALID_VALUE; // The attribute is newer than the driver.
  else
    return BACKEND->cuDeviceGetAttribute(value, attribute, standin_ordinal(device));
  return CUDA_SUCCESS;
}

static CUresult get_uuid(CUuuid *uuid, CUdevice device) {
  return BACKEND->cuDeviceGetUuid_v2(uuid, standin_ordinal(device));
}

static CUresult get_memory(size_t *bytes, CUdevice device) {
  return BACKEND->cuDeviceTotalMem_v2(bytes, standin_ordinal(device));
}

static CUresult set_flags(CUdevice device, unsigned flags) {
  standin_require(!(flags & CU_CTX_MAP_HOST), "a primary context's flags include CU_CTX_MAP_HOST");
  return BACKEND->cuDevicePrimaryCtxSetFlags_v2(standin_ordinal(device), flags);
}

static CUresult get_state(CUdevice device, unsigned *flags, int *is_active) {
  return BACKEND->cuDevicePrimaryCtxGetState(standin_ordinal(device), flags, is_active);
}

static CUresult get_device(CUdevice *device) {
  CUresult result = BACKEND->cuCtxGetDevice(device);
  if (result == CUDA_SUCCESS)
    *device += STANDIN_FIRST_DEVICE;
  return result;
}

static CUresult get_default_pool(CUmemoryPool *pool, CUdevice device) {
  return BACKEND->cuDeviceGetDefaultMemPool(pool, standin_ordinal(device));
}

static CUresult get_pool(CUmemoryPool *pool, CUdevice device) {
  return BACKEND->cuDeviceGetMemPool(pool, standin_ordinal(device));
}

static CUresult set_pool_access(CUmemoryPool pool, const CUmemAccessDesc *access, size_t count) {
  g_autofree CUmemAccessDesc *converted = g_memdup2(access, count * sizeof *access);
  for (size_t i = 0; i < count; i++)
    converted[i].location.id = standin_ordinal(access[i].location.id);
  return BACKEND->cuMemPoolSetAccess(pool, converted, count);
}

static CUresult can_access(int *answer, CUdevice device, CUdevice peer) {
  return BACKEND->cuDeviceCanAccessPeer(answer, standin_ordinal(device), standin_ordinal(peer));
}

static CUresult get_link(int *value, int attribute, CUdevice from, CUdevice to) {
  return BACKEND->cuDeviceGetP2PAttribute(value, attribute, standin_ordinal(from),
                                          standin_ordinal(to));
}

static CUresult create_pool(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  standin_require(is_zero(properties->reserved, sizeof properties->reserved), "reserved is not 0");
  CUmemPoolProps converted = *properties;
  converted.location.id = standin_ordinal(converted.location.id);
  return BACKEND->cuMemPoolCreate(pool, &converted);
}

static CUresult prefetch(CUdeviceptr address, size_t bytes, CUdevice to, CUstream stream) {
  return BACKEND->cuMemPrefetchAsync(address, bytes, to == CU_DEVICE_CPU ? to : standin_ordinal(to),
                                     stream);
}

static CUresult advise(CUdeviceptr address, size_t bytes, int advice, CUdevice to) {
  return BACKEND->cuMemAdvise(address, bytes, advice,
                              to == CU_DEVICE_CPU ? to : standin_ordinal(to));
}

static gboolean is_in(G_GNUC_UNUSED void *function, void *owner, void *context) {
  return owner == context;
}

void standin_end_launches(CUcontext context) {
  STANDIN_LOCK();
  g_hash_table_foreach_remove(standin.pending, is_in, context);
}

static CUresult synchronize(void) {
  CUresult result = BACKEND->cuCtxSynchronize();
  if (result != CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
    standin_end_launches(cpu_current_context());
  return result;
}

static CUresult get_function(CUfunction *function, CUmodule module, const char *name) {
  CUresult result = BACKEND->cuModuleGetFunction(function, module, name);
  STANDIN_LOCK();
  if (result == CUDA_SUCCESS)
    g_hash_table_insert(standin.modules, *function, module);
  return result;
}

static void note_launch(CUfunction function, void **extra) {
  STANDIN_LOCK();
  CUmodule module = g_hash_table_lookup(standin.modules, function);
  standin_require(standin_is_live(module), "a launch from a module that is not loaded");
  standin_require(!extra, "a launch with both kinds of arguments");
  g_hash_table_insert(standin.pending, module, cpu_current_context());
}

static CUresult launch(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                       CUstream stream, void **arguments, void **extra) {
  note_launch(function, extra);
  return BACKEND->cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                 shared_bytes, stream, arguments, extra);
}

static CUresult launch_ex(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
  note_launch(function, extra);
  return BACKEND->cuLaunchKernelEx(config, function, arguments, extra);
}

static CUresult unload(CUmodule module) {
  STANDIN_LOCK();
  standin_require(!g_hash_table_contains(standin.pending, module),
                  "cuModuleUnload while its kernel may be running");
  return BACKEND->cuModuleUnload(module);
}

static void check_side(CUmemorytype type, size_t x, size_t y, size_t pitch, size_t height,
                       const CUDA_MEMCPY3D *copy) {
  if (type == CU_MEMORYTYPE_ARRAY)
    return;
  standin_require(pitch >= x + copy->WidthInBytes, "a copy's pitch is less than its row");
  standin_require(height >= y + copy->Height, "a copy's height is less than its slice");
}

static void check_copy(const CUDA_MEMCPY3D *copy) {
  standin_require(!copy->reserved0 && !copy->reserved1 && !copy->srcLOD && !copy->dstLOD,
                  "a copy's reserved fields are not 0");
  check_side(copy->srcMemoryType, copy->srcXInBytes, copy->srcY, copy->srcPitch, copy->srcHeight,
             copy);
  check_side(copy->dstMemoryType, copy->dstXInBytes, copy->dstY, copy->dstPitch, copy->dstHeight,
             copy);
}

static CUresult copy_box(const CUDA_MEMCPY3D *copy, CUstream stream) {
  check_copy(copy);
  return BACKEND->cuMemcpy3DAsync_v2(copy, stream);
}

static CUresult add_copy(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                         const CUDA_MEMCPY3D *copy, CUcontext context) {
  check_copy(copy);
  standin_require(context == cpu_current_context(), "a copy node with another context");
  return BACKEND->cuGraphAddMemcpyNode(node, graph, after, count, copy, context);
}

static CUresult create_texture(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *sampling,
                               const CUDA_RESOURCE_VIEW_DESC *view) {
  gsize used = sizeof resource->res.pitch2D;
  standin_require(!resource->flags &&
                      is_zero((const char *)&resource->res + used, sizeof resource->res - used) &&
                      is_zero(sampling->reserved, sizeof sampling->reserved),
                  "a texture's reserved fields are not 0");
  return BACKEND->cuTexObjectCreate(texture, resource, sampling, view);
}

const Driver standin_checked = {
    .cuDriverGetVersion = get_version,
    .cuDeviceGetName = get_name,
    .cuDeviceGetAttribute = get_attribute,
    .cuDeviceGetUuid_v2 = get_uuid,
    .cuDeviceTotalMem_v2 = get_memory,
    .cuDevicePrimaryCtxSetFlags_v2 = set_flags,
    .cuDevicePrimaryCtxGetState = get_state,
    .cuCtxGetDevice = get_device,
    .cuDeviceGetDefaultMemPool = get_default_pool,
    .cuDeviceGetMemPool = get_pool,
    .cuMemPoolSetAccess = set_pool_access,
    .cuDeviceCanAccessPeer = can_access,
    .cuDeviceGetP2PAttribute = get_link,
    .cuMemPoolCreate = create_pool,
    .cuMemPrefetchAsync = prefetch,
    .cuMemAdvise = advise,
    .cuCtxSynchronize = synchronize,
    .cuModuleLoadDataEx = standin_load,
    .cuModuleGetFunction = get_function,
    .cuModuleUnload = unload,
    .cuLaunchKernel = launch,
    .cuLaunchKernelEx = launch_ex,
    .cuMemcpy3DAsync_v2 = copy_box,
    .cuGraphAddMemcpyNode = add_copy,
    .cuTexObjectCreate = create_texture,
};
