// Validates tensor maps, and lowers the instructions that change and copy them.
#include "device/ptx/tensor_map.h"

#include "device/ptx/lowering.h"

enum { UNIT_BYTES = 16, LONGEST_STEP = 8, WIDEST_SWIZZLE = 3, STRIDE_BITS = 40 };
enum { MOST_PIXELS = 1024 };

static const char *im2col_fault(const PtxTensorMap *map) {
  if (map->box[1] < 1 || map->box[1] > MOST_PIXELS)
    return "its columns must have from 1 to 1024 pixels";
  for (guint axis = 1; axis < map->last_axis; axis++)
    if (map->lower[axis - 1] >= ptx_tensor_size(map, axis) + map->upper[axis - 1])
      return "its corners must enclose a pixel";
  return NULL;
}

static const char *axis_fault(const PtxTensorMap *map, guint axis) {
  if ((!axis || !map->is_im2col) && (map->box[axis] < 1 || map->box[axis] > PTX_TENSOR_LONGEST_BOX))
    return "each side of its box must be from 1 to 256 elements";
  if (map->steps[axis] < 1 || map->steps[axis] > LONGEST_STEP)
    return "each of its element strides must be from 1 to 8";
  if (axis && (map->strides[axis - 1] % UNIT_BYTES || map->strides[axis - 1] >> STRIDE_BITS))
    return "each of its strides must be a multiple of 16 bytes, and below 2^40";
  return NULL;
}

const char *ptx_tensor_map_fault(const PtxTensorMap *map) {
  if (map->signature != PTX_TENSOR_MAP_SIGNATURE)
    return "it does not come from cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col";
  if (map->last_axis >= PTX_TENSOR_AXES)
    return "its rank must be from 1 to 5";
  if (map->type >= PTX_TENSOR_TYPE_COUNT || map->swizzle > WIDEST_SWIZZLE)
    return "the CPU device does not support Blackwell's packed types and swizzles";
  if ((map->is_im2col || map->interleave) && map->last_axis < 2)
    return "in im2col mode or with interleaving, its rank must be at least 3";
  if (map->address % UNIT_BYTES)
    return "its address must be a multiple of 16";
  for (guint axis = 0; axis <= map->last_axis; axis++)
    if (axis_fault(map, axis))
      return axis_fault(map, axis);
  guint row = map->box[0] * ptx_tensor_type_bytes(map->type);
  if (!map->interleave && row % UNIT_BYTES)
    return "the innermost side of its box must be a multiple of 16 bytes";
  if (!map->interleave && map->swizzle && row > (guint)UNIT_BYTES << map->swizzle)
    return "the innermost side of its box must be no longer than the swizzle's span";
  if (map->fills_with_nan && map->type < PTX_TENSOR_FLOAT16)
    return "only a floating-point type can be filled with NaN";
  return map->is_im2col ? im2col_fault(map) : NULL;
}

#define SCALAR(field) {offsetof(PtxTensorMap, field), sizeof((PtxTensorMap *)NULL)->field, 0}
#define ARRAY(field)                                                                               \
  {offsetof(PtxTensorMap, field), sizeof((PtxTensorMap *)NULL)->field[0],                          \
   G_N_ELEMENTS(((PtxTensorMap *)NULL)->field)}

static void replace_field(Ptx *ptx) {
  static const struct {
    guint offset, bytes, count;
  } fields[] = {SCALAR(address), SCALAR(last_axis),     ARRAY(box),   ARRAY(sizes),
                ARRAY(strides),  ARRAY(steps),          SCALAR(type), SCALAR(interleave),
                SCALAR(swizzle), SCALAR(fills_with_nan)};
  int chosen = ptx_require(ptx, "global_address rank box_dim global_dim global_stride "
                                "element_stride elemtype interleave_layout swizzle_mode fill_mode");
  ptx_ignore(ptx, "tile b1024");
  LLVMValueRef map = ptx_address(ptx, ptx_operand(ptx, 0), ptx_take_space(ptx));
  guint count = fields[chosen].count, bytes = fields[chosen].bytes;
  guint64 axis = count ? ptx_read_constant(ptx, 1) : 0;
  if (count && axis >= count)
    ptx_fail(ptx, "a tensor has no such axis");
  LLVMValueRef value = ptx_read(ptx, count ? 2 : 1, ptx_take_type(ptx, 0, PTX_BITS));
  ptx_store(ptx, emit_offset(ptx->ir, map, fields[chosen].offset + axis * bytes),
            emit_resize(ptx->ir, value, bytes * 8, FALSE));
}

// The whole warp executes the instruction, and each lane copies one word.
static void copy_map(Ptx *ptx) {
  ptx_ignore(ptx, "global shared::cta tensormap::generic sync aligned");
  ptx_take_ordering(ptx, LLVMAtomicOrderingRelease);
  if (ptx_read_constant(ptx, 2) != PTX_TENSOR_MAP_BYTES)
    ptx_fail(ptx, "the size must be 128");
  LLVMValueRef lane = emit_resize(ptx->ir, ptx_special_register(ptx, "%laneid"), 64, FALSE);
  LLVMValueRef to = ptx_address(ptx, ptx_operand(ptx, 0), IR_SPACE_GLOBAL);
  LLVMValueRef from = ptx_address(ptx, ptx_operand(ptx, 1), IR_SPACE_SHARED);
  ptx_sync_warp(ptx);
  ptx_store(ptx, emit_index(ptx->ir, to, lane, sizeof(guint32)),
            ptx_load(ptx, emit_index(ptx->ir, from, lane, sizeof(guint32)), 32));
  ptx_sync_warp(ptx);
  ptx_scoped(ptx, LLVMBuildFence(ptx->ir->builder, LLVMAtomicOrderingRelease, FALSE, ""), "device");
}

static void lower_tensor_map(Ptx *ptx, int variant G_GNUC_UNUSED) {
  (ptx_require(ptx, "replace cp_fenceproxy") ? copy_map : replace_field)(ptx);
}

const PtxOpcode ptx_tensor_map_opcodes[] = {{"tensormap", lower_tensor_map}, {NULL}};
