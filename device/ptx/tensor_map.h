// What a CUtensorMap holds on the CPU device. The driver encodes it, tensormap.replace changes its
// fields, and tensor copies read it. A GPU's format is not published.
#pragma once
#include <stdint.h>

// Each row is X(enumerator, name in PTX, bytes), in the order of tensormap.replace's numbers.
#define PTX_TENSOR_TYPES(X)                                                                        \
  X(UINT8, u8, 1)                                                                                  \
  X(UINT16, u16, 2)                                                                                \
  X(UINT32, u32, 4)                                                                                \
  X(INT32, s32, 4)                                                                                 \
  X(UINT64, u64, 8)                                                                                \
  X(INT64, s64, 8)                                                                                 \
  X(FLOAT16, f16, 2)                                                                               \
  X(FLOAT32, f32, 4)                                                                               \
  X(FLOAT32_FTZ, f32_ftz, 4)                                                                       \
  X(FLOAT64, f64, 8)                                                                               \
  X(BFLOAT16, bf16, 2)                                                                             \
  X(TFLOAT32, tf32, 4)                                                                             \
  X(TFLOAT32_FTZ, tf32_ftz, 4)

typedef enum {
#define X(enumerator, name, bytes) PTX_TENSOR_##enumerator,
  PTX_TENSOR_TYPES(X)
#undef X
      PTX_TENSOR_TYPE_COUNT
} PtxTensorType;

static inline unsigned ptx_tensor_type_bytes(PtxTensorType type) {
#define X(enumerator, name, bytes) bytes,
  return (const unsigned char[]){PTX_TENSOR_TYPES(X)}[type];
#undef X
}

enum { PTX_TENSOR_AXES = 5, PTX_TENSOR_MAP_BYTES = 128, PTX_TENSOR_MAP_ALIGNMENT = 64 };
enum { PTX_TENSOR_MAP_SIGNATURE = 0x70616d54, PTX_TENSOR_LONGEST_BOX = 256 };
// In im2col mode the first axis has the channels, the last the images, and the others the pixels.
enum { PTX_IMAGE_AXES = PTX_TENSOR_AXES - 2 };

// The bits that an im2col copy has for a corner or an offset along one axis of an image.
static inline unsigned ptx_image_axis_bits(unsigned rank) { return 16 / (rank - 2); }

// Axis 0 is the innermost. Sizes are in elements, and strides in bytes.
typedef struct {
  uint64_t address;
  uint64_t unused;                       // CUTLASS changes a bit here, for a fault of some drivers.
  uint64_t strides[PTX_TENSOR_AXES - 1]; // Those of the axes from 1.
  uint32_t sizes[PTX_TENSOR_AXES];       // 0 stands for 2^32.
  uint32_t box[PTX_TENSOR_AXES];         // In im2col mode, the channels and the number of pixels.
  // In im2col mode, how far the pixels that a copy steps through go past an image's first and last.
  int16_t lower[PTX_IMAGE_AXES], upper[PTX_IMAGE_AXES];
  uint8_t steps[PTX_TENSOR_AXES];
  uint8_t last_axis, type, interleave, fills_with_nan, is_im2col;
  uint8_t swizzle; // 0 for none, and otherwise rows of 16 << swizzle bytes.
  uint32_t signature;
} PtxTensorMap;
_Static_assert(sizeof(PtxTensorMap) <= PTX_TENSOR_MAP_BYTES, "the map must fit in a CUtensorMap");

static inline int64_t ptx_tensor_size(const PtxTensorMap *map, unsigned axis) {
  return map->sizes[axis] ? map->sizes[axis] : (int64_t)1 << 32;
}

// Why the map's fields are not valid, or NULL.
const char *ptx_tensor_map_fault(const PtxTensorMap *map);
