// What the CPU device says about itself. Limits are those of a GPU of the same compute capability,
// and a multiprocessor stands for a thread of the pool.
#include "device/driver/cpu/entries.h"

#include <unistd.h>

enum { DRIVER_VERSION = 13000, KILOHERTZ_OF_CLOCK = 1000000, REGISTERS = 64 << 10 };

#define FIXED_ATTRIBUTES(X)                                                                        \
  X(MAX_THREADS_PER_BLOCK, CPU_MAX_BLOCK_THREADS)                                                  \
  X(MAX_BLOCK_DIM_X, CPU_MAX_BLOCK_THREADS)                                                        \
  X(MAX_BLOCK_DIM_Y, CPU_MAX_BLOCK_THREADS)                                                        \
  X(MAX_BLOCK_DIM_Z, CPU_MAX_BLOCK_Z)                                                              \
  X(MAX_GRID_DIM_X, CPU_MAX_GRID_X)                                                                \
  X(MAX_GRID_DIM_Y, CPU_MAX_GRID_YZ)                                                               \
  X(MAX_GRID_DIM_Z, CPU_MAX_GRID_YZ)                                                               \
  X(MAX_SHARED_MEMORY_PER_BLOCK, CPU_DEFAULT_SHARED_BYTES)                                         \
  X(TOTAL_CONSTANT_MEMORY, 64 << 10)                                                               \
  X(WARP_SIZE, 32)                                                                                 \
  X(MAX_PITCH, G_MAXINT)                                                                           \
  X(MAX_REGISTERS_PER_BLOCK, REGISTERS)                                                            \
  X(MAX_REGISTERS_PER_MULTIPROCESSOR, REGISTERS)                                                   \
  X(MAX_THREADS_PER_MULTIPROCESSOR, CPU_MAX_RESIDENT_THREADS)                                      \
  X(MAX_BLOCKS_PER_MULTIPROCESSOR, CPU_MAX_RESIDENT_BLOCKS)                                        \
  X(CLOCK_RATE, KILOHERTZ_OF_CLOCK)                                                                \
  X(MEMORY_CLOCK_RATE, KILOHERTZ_OF_CLOCK) /* Nominal, as is the next. */                          \
  X(GLOBAL_MEMORY_BUS_WIDTH, 128)                                                                  \
  X(TEXTURE_ALIGNMENT, CPU_TEXTURE_ALIGNMENT)                                                      \
  X(SURFACE_ALIGNMENT, CPU_TEXTURE_ALIGNMENT)                                                      \
  X(TEXTURE_PITCH_ALIGNMENT, CPU_TEXTURE_PITCH_ALIGNMENT)                                          \
  X(MAXIMUM_TEXTURE1D_WIDTH, CPU_MAX_TEXTURE_1D)                                                   \
  X(MAXIMUM_TEXTURE2D_WIDTH, CPU_MAX_TEXTURE_1D)                                                   \
  X(MAXIMUM_TEXTURE2D_HEIGHT, CPU_MAX_TEXTURE_2D_HEIGHT)                                           \
  X(MAXIMUM_TEXTURE3D_WIDTH, CPU_MAX_TEXTURE_3D)                                                   \
  X(MAXIMUM_TEXTURE3D_HEIGHT, CPU_MAX_TEXTURE_3D)                                                  \
  X(MAXIMUM_TEXTURE3D_DEPTH, CPU_MAX_TEXTURE_3D)                                                   \
  X(MAXIMUM_TEXTURE2D_LAYERED_WIDTH, CPU_MAX_TEXTURE_1D)                                           \
  X(MAXIMUM_TEXTURE2D_LAYERED_HEIGHT, CPU_MAX_TEXTURE_2D_HEIGHT)                                   \
  X(MAXIMUM_TEXTURE2D_LAYERED_LAYERS, CPU_MAX_TEXTURE_LAYERS)                                      \
  X(MAXIMUM_TEXTURE1D_LINEAR_WIDTH, CPU_MAX_TEXTURE_LINEAR)                                        \
  X(MAXIMUM_TEXTURE2D_LINEAR_WIDTH, CPU_MAX_TEXTURE_1D)                                            \
  X(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, CPU_MAX_TEXTURE_2D_HEIGHT)                                    \
  X(MAXIMUM_TEXTURE2D_LINEAR_PITCH, G_MAXINT)                                                      \
  X(MAXIMUM_TEXTURE1D_LAYERED_WIDTH, CPU_MAX_TEXTURE_1D)                                           \
  X(MAXIMUM_TEXTURE1D_LAYERED_LAYERS, CPU_MAX_TEXTURE_LAYERS)                                      \
  X(MAXIMUM_TEXTURE2D_GATHER_WIDTH, CPU_MAX_TEXTURE_1D)                                            \
  X(MAXIMUM_TEXTURE2D_GATHER_HEIGHT, CPU_MAX_TEXTURE_2D_HEIGHT)                                    \
  X(MAXIMUM_TEXTURECUBEMAP_WIDTH, CPU_MAX_TEXTURE_2D_HEIGHT)                                       \
  X(MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH, CPU_MAX_TEXTURE_2D_HEIGHT)                               \
  X(MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS, CPU_MAX_TEXTURE_LAYERS)                                 \
  X(MAXIMUM_SURFACE1D_WIDTH, CPU_MAX_TEXTURE_1D)                                                   \
  X(MAXIMUM_SURFACE2D_WIDTH, CPU_MAX_TEXTURE_1D)                                                   \
  X(MAXIMUM_SURFACE2D_HEIGHT, CPU_MAX_TEXTURE_2D_HEIGHT)                                           \
  X(MAXIMUM_SURFACE3D_WIDTH, CPU_MAX_TEXTURE_3D)                                                   \
  X(MAXIMUM_SURFACE3D_HEIGHT, CPU_MAX_TEXTURE_3D)                                                  \
  X(MAXIMUM_SURFACE3D_DEPTH, CPU_MAX_TEXTURE_3D)                                                   \
  X(MAXIMUM_SURFACE1D_LAYERED_WIDTH, CPU_MAX_TEXTURE_1D)                                           \
  X(MAXIMUM_SURFACE1D_LAYERED_LAYERS, CPU_MAX_TEXTURE_LAYERS)                                      \
  X(MAXIMUM_SURFACE2D_LAYERED_WIDTH, CPU_MAX_TEXTURE_1D)                                           \
  X(MAXIMUM_SURFACE2D_LAYERED_HEIGHT, CPU_MAX_TEXTURE_2D_HEIGHT)                                   \
  X(MAXIMUM_SURFACE2D_LAYERED_LAYERS, CPU_MAX_TEXTURE_LAYERS)                                      \
  X(MAXIMUM_SURFACECUBEMAP_WIDTH, CPU_MAX_TEXTURE_2D_HEIGHT)                                       \
  X(MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH, CPU_MAX_TEXTURE_2D_HEIGHT)                               \
  X(MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS, CPU_MAX_TEXTURE_LAYERS)                                 \
  X(ASYNC_ENGINE_COUNT, 2)                                                                         \
  X(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 2)                                                      \
  X(GPU_OVERLAP, TRUE)                                                                             \
  X(CAN_MAP_HOST_MEMORY, TRUE)                                                                     \
  X(CONCURRENT_KERNELS, TRUE)                                                                      \
  X(UNIFIED_ADDRESSING, TRUE)                                                                      \
  X(STREAM_PRIORITIES_SUPPORTED, TRUE)                                                             \
  X(GLOBAL_L1_CACHE_SUPPORTED, TRUE)                                                               \
  X(LOCAL_L1_CACHE_SUPPORTED, TRUE)                                                                \
  X(MANAGED_MEMORY, TRUE)                                                                          \
  X(CONCURRENT_MANAGED_ACCESS, TRUE)                                                               \
  X(HOST_NATIVE_ATOMIC_SUPPORTED, TRUE)                                                            \
  X(COMPUTE_PREEMPTION_SUPPORTED, TRUE)                                                            \
  X(COOPERATIVE_LAUNCH, TRUE)                                                                      \
  X(HOST_REGISTER_SUPPORTED, TRUE)                                                                 \
  X(READ_ONLY_HOST_REGISTER_SUPPORTED, TRUE)                                                       \
  X(MEMORY_POOLS_SUPPORTED, TRUE)

int cpu_multiprocessor_shared_bytes(const CpuDevice *device) {
  if (device->arch < 80)
    return 64 << 10;
  if (device->arch == 80 || device->arch == 87)
    return 164 << 10;
  return device->arch < 90 || device->arch >= 120 ? 100 << 10 : CPU_SHARED_SPAN;
}

int cpu_block_shared_bytes(const CpuDevice *device) {
  return cpu_multiprocessor_shared_bytes(device) - (device->arch < 80 ? 0 : 1 << 10);
}

static int attribute_value(const CpuDevice *device, CUdevice_attribute attribute) {
#define X(name, value) [CU_DEVICE_ATTRIBUTE_##name] = value,
  static const int fixed[CU_DEVICE_ATTRIBUTE_MAX] = {FIXED_ATTRIBUTES(X)};
#undef X
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return device->multiprocessors;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return device->arch / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return device->arch % 10;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
    return cpu_multiprocessor_shared_bytes(device);
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return cpu_block_shared_bytes(device);
  case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
    return CLAMP(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10, G_MAXINT);
  default:
    return fixed[attribute];
  }
}

CUresult cpu_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice ordinal) {
  CPU_ENTER();
  CPU_TRY(cpu_check_ordinal(device, ordinal));
  CPU_REQUIRE(value && attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX,
              CUDA_ERROR_INVALID_VALUE);
  *value =
      attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? ordinal : attribute_value(device, attribute);
  return CUDA_SUCCESS;
}

CUresult cpu_cuDriverGetVersion(int *version) {
  CPU_REQUIRE(version, CUDA_ERROR_INVALID_VALUE);
  *version = DRIVER_VERSION;
  return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetName(char *name, int length, CUdevice ordinal) {
  CPU_ENTER();
  CPU_TRY(cpu_check_ordinal(device, ordinal));
  CPU_REQUIRE(name && length > 0, CUDA_ERROR_INVALID_VALUE);
  g_strlcpy(name, device->name, length);
  return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice ordinal) {
  CPU_ENTER();
  CPU_TRY(cpu_check_ordinal(device, ordinal));
  CPU_REQUIRE(uuid, CUDA_ERROR_INVALID_VALUE);
  *uuid = (CUuuid){"tandem-cpu"};
  uuid->bytes[sizeof uuid->bytes - 1] = (char)ordinal;
  return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceTotalMem_v2(size_t *bytes, CUdevice ordinal) {
  CPU_ENTER();
  CPU_TRY(cpu_check_ordinal(device, ordinal));
  CPU_REQUIRE(bytes, CUDA_ERROR_INVALID_VALUE);
  size_t total = 0; // User memory is never touched under a lock.
  cpu_memory_usage(device->memory, ordinal, NULL, &total);
  *bytes = total;
  return CUDA_SUCCESS;
}
