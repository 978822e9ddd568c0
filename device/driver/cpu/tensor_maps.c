// The exports that encode tensor maps, in the CPU device's own format (device/ptx/tensor_map.h).
#include "cuda/tandem/tensor_map_types.h"
#include "device/driver/cpu/exports.h"
#include "device/ptx/tensor_map.h"

enum { FIRST_WITH_TENSOR_MAPS = 90 };

static CUresult write_map(CUtensorMap *out, const PtxTensorMap *map) {
  CPU_REQUIRE(!ptx_tensor_map_fault(map), CUDA_ERROR_INVALID_VALUE);
  memcpy(memset((void *)out, 0, sizeof *out), map, sizeof *map);
  return CUDA_SUCCESS;
}

static CUresult check_map_pointer(const CUtensorMap *map) {
  CPU_ENTER();
  CPU_REQUIRE(device->arch >= FIRST_WITH_TENSOR_MAPS, CUDA_ERROR_NOT_SUPPORTED);
  CPU_REQUIRE(map && (gsize)map % PTX_TENSOR_MAP_ALIGNMENT == 0, CUDA_ERROR_INVALID_VALUE);
  return CUDA_SUCCESS;
}

// The parameters that both kinds of map have, before and after their own.
#define TENSOR                                                                                     \
  CUtensorMapDataType type, unsigned rank, void *address, const guint64 *sizes,                    \
      const guint64 *strides
#define TRAVERSAL                                                                                  \
  const guint32 *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,              \
      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill
#define COMMON_ARGUMENTS                                                                           \
  type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill

static CUresult begin_map(PtxTensorMap *map, TENSOR, TRAVERSAL) {
#define X(enumerator, name, bytes) [CU_TENSOR_MAP_DATA_TYPE_##enumerator] = PTX_TENSOR_##enumerator,
  static const PtxTensorType types[] = {PTX_TENSOR_TYPES(X)};
#undef X
  CPU_REQUIRE(rank >= 1 && rank <= PTX_TENSOR_AXES && sizes && (strides || rank == 1) && steps &&
                  interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
                  promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B &&
                  fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
              CUDA_ERROR_INVALID_VALUE);
  CPU_REQUIRE(type < G_N_ELEMENTS(types) && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B,
              CUDA_ERROR_NOT_SUPPORTED);
  *map = (PtxTensorMap){.address = (guint64)address,
                        .last_axis = rank - 1,
                        .type = types[type],
                        .interleave = interleave,
                        .fills_with_nan = fill,
                        .swizzle = swizzle,
                        .signature = PTX_TENSOR_MAP_SIGNATURE};
  for (guint axis = 0; axis < rank; axis++) {
    CPU_REQUIRE(sizes[axis] - 1 <= G_MAXUINT32, CUDA_ERROR_INVALID_VALUE);
    map->sizes[axis] = (guint32)sizes[axis];
    map->steps[axis] = MIN(steps[axis], G_MAXUINT8);
    if (axis)
      map->strides[axis - 1] = strides[axis - 1];
  }
  return CUDA_SUCCESS;
}

static CUresult cuTensorMapEncodeTiled(CUtensorMap *out, TENSOR, const guint32 *box, TRAVERSAL) {
  PtxTensorMap map;
  CPU_TRY(check_map_pointer(out));
  CPU_TRY(begin_map(&map, COMMON_ARGUMENTS));
  CPU_REQUIRE(box, CUDA_ERROR_INVALID_VALUE);
  memcpy(map.box, box, rank * sizeof *box);
  return write_map(out, &map);
}

static gboolean is_corner(int value, guint rank) {
  int limit = 1 << (ptx_image_axis_bits(rank) - 1);
  return value >= -limit && value < limit;
}

static CUresult cuTensorMapEncodeIm2col(CUtensorMap *out, TENSOR, const int *lower,
                                        const int *upper, guint32 channels, guint32 pixels,
                                        TRAVERSAL) {
  PtxTensorMap map;
  CPU_TRY(check_map_pointer(out));
  CPU_TRY(begin_map(&map, COMMON_ARGUMENTS));
  CPU_REQUIRE(lower && upper, CUDA_ERROR_INVALID_VALUE);
  map.is_im2col = TRUE;
  map.box[0] = channels;
  map.box[1] = pixels;
  for (guint i = 0; i + 2 < rank; i++) {
    CPU_REQUIRE(is_corner(lower[i], rank) && is_corner(upper[i], rank), CUDA_ERROR_INVALID_VALUE);
    map.lower[i] = (gint16)lower[i];
    map.upper[i] = (gint16)upper[i];
  }
  return write_map(out, &map);
}

static CUresult cuTensorMapReplaceAddress(CUtensorMap *out, void *address) {
  CPU_TRY(check_map_pointer(out));
  PtxTensorMap map;
  memcpy(&map, (const void *)out, sizeof map);
  map.address = (guint64)address;
  return write_map(out, &map);
}

const CpuExport cpu_tensor_map_exports[] = {CPU_EXPORT(cuTensorMapEncodeTiled),
                                            CPU_EXPORT(cuTensorMapEncodeIm2col),
                                            CPU_EXPORT(cuTensorMapReplaceAddress),
                                            {NULL}};
