// The runtime API's calls for a device's attributes, one at a time or gathered in a cudaDeviceProp.
// The runtime API and the Driver API use the same numbers for the attributes.
#include "device/runtime/entries.h"
#include "device/runtime/errors.h"
#include "device/runtime/queries.h"

// The runtime API has no names for these.
enum { ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH = 96, ATTRIBUTE_UNIFIED_FUNCTION_POINTERS = 129 };
#define CUDA_12_PROPERTIES_SIZE 1032

typedef struct {
  int attribute; // For an array, the first of its elements' consecutive attributes.
  guint8 size, count;
  gboolean is_removed; // CUDA 12's struct has the field, and CUDA 13's does not.
} Field;

#define MEMBER(name) ((struct cudaDeviceProp *)NULL)->name
#define FIELD(name, attribute) {attribute, sizeof MEMBER(name), 1}
#define ARRAY(name, attribute) {attribute, sizeof(int), G_N_ELEMENTS(MEMBER(name))}
#define REMOVED(attribute) {attribute, sizeof(int), 1, TRUE}

// The fields are in the order of the struct, so the layout of each version can be computed from
// them.
static const Field fields[] = {
    FIELD(sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock),
    FIELD(regsPerBlock, cudaDevAttrMaxRegistersPerBlock),
    FIELD(warpSize, cudaDevAttrWarpSize),
    FIELD(memPitch, cudaDevAttrMaxPitch),
    FIELD(maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock),
    ARRAY(maxThreadsDim, cudaDevAttrMaxBlockDimX),
    ARRAY(maxGridSize, cudaDevAttrMaxGridDimX),
    REMOVED(cudaDevAttrClockRate),
    FIELD(totalConstMem, cudaDevAttrTotalConstantMemory),
    FIELD(major, cudaDevAttrComputeCapabilityMajor),
    FIELD(minor, cudaDevAttrComputeCapabilityMinor),
    FIELD(textureAlignment, cudaDevAttrTextureAlignment),
    FIELD(texturePitchAlignment, cudaDevAttrTexturePitchAlignment),
    REMOVED(cudaDevAttrGpuOverlap),
    FIELD(multiProcessorCount, cudaDevAttrMultiProcessorCount),
    REMOVED(cudaDevAttrKernelExecTimeout),
    FIELD(integrated, cudaDevAttrIntegrated),
    FIELD(canMapHostMemory, cudaDevAttrCanMapHostMemory),
    REMOVED(cudaDevAttrComputeMode),
    FIELD(maxTexture1D, cudaDevAttrMaxTexture1DWidth),
    FIELD(maxTexture1DMipmap, cudaDevAttrMaxTexture1DMipmappedWidth),
    REMOVED(cudaDevAttrMaxTexture1DLinearWidth),
    ARRAY(maxTexture2D, cudaDevAttrMaxTexture2DWidth),
    ARRAY(maxTexture2DMipmap, cudaDevAttrMaxTexture2DMipmappedWidth),
    ARRAY(maxTexture2DLinear, cudaDevAttrMaxTexture2DLinearWidth),
    ARRAY(maxTexture2DGather, cudaDevAttrMaxTexture2DGatherWidth),
    ARRAY(maxTexture3D, cudaDevAttrMaxTexture3DWidth),
    ARRAY(maxTexture3DAlt, cudaDevAttrMaxTexture3DWidthAlt),
    FIELD(maxTextureCubemap, cudaDevAttrMaxTextureCubemapWidth),
    ARRAY(maxTexture1DLayered, cudaDevAttrMaxTexture1DLayeredWidth),
    ARRAY(maxTexture2DLayered, cudaDevAttrMaxTexture2DLayeredWidth),
    ARRAY(maxTextureCubemapLayered, cudaDevAttrMaxTextureCubemapLayeredWidth),
    FIELD(maxSurface1D, cudaDevAttrMaxSurface1DWidth),
    ARRAY(maxSurface2D, cudaDevAttrMaxSurface2DWidth),
    ARRAY(maxSurface3D, cudaDevAttrMaxSurface3DWidth),
    ARRAY(maxSurface1DLayered, cudaDevAttrMaxSurface1DLayeredWidth),
    ARRAY(maxSurface2DLayered, cudaDevAttrMaxSurface2DLayeredWidth),
    FIELD(maxSurfaceCubemap, cudaDevAttrMaxSurfaceCubemapWidth),
    ARRAY(maxSurfaceCubemapLayered, cudaDevAttrMaxSurfaceCubemapLayeredWidth),
    FIELD(surfaceAlignment, cudaDevAttrSurfaceAlignment),
    FIELD(concurrentKernels, cudaDevAttrConcurrentKernels),
    FIELD(ECCEnabled, cudaDevAttrEccEnabled),
    FIELD(pciBusID, cudaDevAttrPciBusId),
    FIELD(pciDeviceID, cudaDevAttrPciDeviceId),
    FIELD(pciDomainID, cudaDevAttrPciDomainId),
    FIELD(tccDriver, cudaDevAttrTccDriver),
    FIELD(asyncEngineCount, cudaDevAttrAsyncEngineCount),
    FIELD(unifiedAddressing, cudaDevAttrUnifiedAddressing),
    REMOVED(cudaDevAttrMemoryClockRate),
    FIELD(memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth),
    FIELD(l2CacheSize, cudaDevAttrL2CacheSize),
    FIELD(persistingL2CacheMaxSize, cudaDevAttrMaxPersistingL2CacheSize),
    FIELD(maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor),
    FIELD(streamPrioritiesSupported, cudaDevAttrStreamPrioritiesSupported),
    FIELD(globalL1CacheSupported, cudaDevAttrGlobalL1CacheSupported),
    FIELD(localL1CacheSupported, cudaDevAttrLocalL1CacheSupported),
    FIELD(sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor),
    FIELD(regsPerMultiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor),
    FIELD(managedMemory, cudaDevAttrManagedMemory),
    FIELD(isMultiGpuBoard, cudaDevAttrIsMultiGpuBoard),
    FIELD(multiGpuBoardGroupID, cudaDevAttrMultiGpuBoardGroupID),
    FIELD(hostNativeAtomicSupported, cudaDevAttrHostNativeAtomicSupported),
    REMOVED(cudaDevAttrSingleToDoublePrecisionPerfRatio),
    FIELD(pageableMemoryAccess, cudaDevAttrPageableMemoryAccess),
    FIELD(concurrentManagedAccess, cudaDevAttrConcurrentManagedAccess),
    FIELD(computePreemptionSupported, cudaDevAttrComputePreemptionSupported),
    FIELD(canUseHostPointerForRegisteredMem, cudaDevAttrCanUseHostPointerForRegisteredMem),
    FIELD(cooperativeLaunch, cudaDevAttrCooperativeLaunch),
    REMOVED(ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH),
    FIELD(sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin),
    FIELD(pageableMemoryAccessUsesHostPageTables,
          cudaDevAttrPageableMemoryAccessUsesHostPageTables),
    FIELD(directManagedMemAccessFromHost, cudaDevAttrDirectManagedMemAccessFromHost),
    FIELD(maxBlocksPerMultiProcessor, cudaDevAttrMaxBlocksPerMultiprocessor),
    FIELD(accessPolicyMaxWindowSize, cudaDevAttrMaxAccessPolicyWindowSize),
    FIELD(reservedSharedMemPerBlock, cudaDevAttrReservedSharedMemoryPerBlock),
    FIELD(hostRegisterSupported, cudaDevAttrHostRegisterSupported),
    FIELD(sparseCudaArraySupported, cudaDevAttrSparseCudaArraySupported),
    FIELD(hostRegisterReadOnlySupported, cudaDevAttrHostRegisterReadOnlySupported),
    FIELD(timelineSemaphoreInteropSupported, cudaDevAttrTimelineSemaphoreInteropSupported),
    FIELD(memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported),
    FIELD(gpuDirectRDMASupported, cudaDevAttrGPUDirectRDMASupported),
    FIELD(gpuDirectRDMAFlushWritesOptions, cudaDevAttrGPUDirectRDMAFlushWritesOptions),
    FIELD(gpuDirectRDMAWritesOrdering, cudaDevAttrGPUDirectRDMAWritesOrdering),
    FIELD(memoryPoolSupportedHandleTypes, cudaDevAttrMemoryPoolSupportedHandleTypes),
    FIELD(deferredMappingCudaArraySupported, cudaDevAttrDeferredMappingCudaArraySupported),
    FIELD(ipcEventSupported, cudaDevAttrIpcEventSupport),
    FIELD(clusterLaunch, cudaDevAttrClusterLaunch),
    FIELD(unifiedFunctionPointers, ATTRIBUTE_UNIFIED_FUNCTION_POINTERS),
    FIELD(deviceNumaConfig, cudaDevAttrNumaConfig),
    FIELD(deviceNumaId, cudaDevAttrNumaId),
    FIELD(mpsEnabled, cudaDevAttrMpsEnabled),
    FIELD(hostNumaId, cudaDevAttrHostNumaId),
    FIELD(gpuPciDeviceID, cudaDevAttrGpuPciDeviceId),
    FIELD(gpuPciSubsystemID, cudaDevAttrGpuPciSubsystemId),
    FIELD(hostNumaMultinodeIpcSupported, cudaDevAttrHostNumaMultinodeIpcSupported),
};

static void fill_fields(char *properties, int ordinal, gboolean with_removed) {
  gsize offset = offsetof(struct cudaDeviceProp, sharedMemPerBlock);
  for (const Field *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
    if (field->is_removed && !with_removed)
      continue;
    offset = (offset + field->size - 1) / field->size * field->size;
    for (int i = 0; i < field->count; i++, offset += field->size) {
      gint64 value = runtime_attribute(field->attribute + i, ordinal);
      memcpy(properties + offset, &value, field->size);
    }
  }
}

// The fields before sharedMemPerBlock are at the same offsets in both versions.
static cudaError_t get_properties(struct cudaDeviceProp *properties, int ordinal,
                                  gboolean is_cuda_12) {
  RUNTIME_NOT_NULL(properties);
  RUNTIME_TRY(runtime_check_device(ordinal));
  CUdevice device = runtime_handle(ordinal);
  memset(properties, 0, is_cuda_12 ? CUDA_12_PROPERTIES_SIZE : sizeof *properties);
  RUNTIME_TRY(RUNTIME_DRIVER(cuDeviceGetName, properties->name, sizeof properties->name, device));
  RUNTIME_TRY(RUNTIME_DRIVER(cuDeviceGetUuid_v2, &properties->uuid, device));
  RUNTIME_TRY(RUNTIME_DRIVER(cuDeviceTotalMem_v2, &properties->totalGlobalMem, device));
  fill_fields((char *)properties, ordinal, is_cuda_12);
  return cudaSuccess;
}

static cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal) {
  return get_properties(properties, ordinal, FALSE);
}

// CUDA 12's headers define cudaGetDeviceProperties as this name.
static cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp *properties, int ordinal) {
  return get_properties(properties, ordinal, TRUE);
}

static cudaError_t cudaDeviceGetAttribute(int *value, int attribute, int ordinal) {
  RUNTIME_TRY(runtime_check_device(ordinal));
  return RUNTIME_DRIVER(cuDeviceGetAttribute, value, attribute, runtime_handle(ordinal));
}

static cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int ordinal) {
  RUNTIME_NOT_NULL(text);
  RUNTIME_TRY(runtime_check_device(ordinal));
  RUNTIME_REQUIRE(size > 0, cudaErrorInvalidValue, "the buffer's size is %d", size);
  g_snprintf(text, size, "%04X:%02X:%02X.0", runtime_attribute(cudaDevAttrPciDomainId, ordinal),
             runtime_attribute(cudaDevAttrPciBusId, ordinal),
             runtime_attribute(cudaDevAttrPciDeviceId, ordinal));
  return cudaSuccess;
}

// The text is [DOMAIN:]BUS:DEVICE[.FUNCTION], in hexadecimal.
static cudaError_t cudaDeviceGetByPCIBusId(int *found, const char *text) {
  RUNTIME_NOT_NULL(found);
  RUNTIME_NOT_NULL(text);
  static const int parts[] = {cudaDevAttrPciDomainId, cudaDevAttrPciBusId, cudaDevAttrPciDeviceId};
  g_auto(GStrv) numbers = g_strsplit(text, ":", -1);
  int skipped = (int)G_N_ELEMENTS(parts) - (int)g_strv_length(numbers);
  RUNTIME_REQUIRE(skipped == 0 || skipped == 1, cudaErrorInvalidValue, "'%s' is no PCI address",
                  text);
  for (int ordinal = 0; ordinal < device_count(runtime_current()->device); ordinal++) {
    gboolean matches = TRUE;
    for (int i = skipped == 1; i < (int)G_N_ELEMENTS(parts); i++)
      matches &=
          g_ascii_strtoll(numbers[i - skipped], NULL, 16) == runtime_attribute(parts[i], ordinal);
    if (matches) {
      *found = ordinal;
      return cudaSuccess;
    }
  }
  return runtime_fail(cudaErrorInvalidDevice, "no device is at %s", text);
}

const RuntimeEntry runtime_property_entries[] = {
    RUNTIME_ENTRY(cudaGetDeviceProperties), RUNTIME_ENTRY(cudaGetDeviceProperties_v2),
    RUNTIME_ENTRY(cudaDeviceGetAttribute),  RUNTIME_ENTRY(cudaDeviceGetPCIBusId),
    RUNTIME_ENTRY(cudaDeviceGetByPCIBusId), {NULL},
};
