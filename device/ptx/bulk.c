// Lowers the copies that Hopper makes outside a thread: cp.async.bulk and cp.reduce.async.bulk,
// with or without a tensor map, and st.async and red.async. Each passes its operands to native code
// (operations.h).
#include "device/ptx/lowering.h"
#include "device/ptx/operations.h"
#include "device/ptx/tensor_map.h"

#define SPACES "global shared::cta shared::cluster"
#define TRACKED "mbarrier::complete_tx::bytes"

static void put_pointer(Ptx *ptx, guint number, LLVMValueRef pointer) {
  ptx_put(ptx, number, emit_to_bits(ptx->ir, pointer));
}

static PtxTensorType take_reduced_type(Ptx *ptx) {
  const PtxType *type = ptx_take_type(ptx, 0, PTX_INTEGERS | PTX_REALS);
  if (type->kind == PTX_BITS && (type->bits == 32 || type->bits == 64))
    return type->bits == 32 ? PTX_TENSOR_UINT32 : PTX_TENSOR_UINT64;
#define X(enumerator, type_name, bytes)                                                            \
  if (g_str_equal(type->name, #type_name))                                                         \
    return PTX_TENSOR_##enumerator;
  PTX_TENSOR_TYPES(X)
#undef X
  ptx_fail(ptx, "it cannot reduce elements of type %s", type->name);
  return PTX_TENSOR_UINT32;
}

static PtxReduction take_reduction(Ptx *ptx) {
  ptx_ignore(ptx, "noftz");
  return PTX_REDUCE_ADD + ptx_require(ptx, PTX_REDUCTIONS);
}

// Passes the coordinates of the operand [map, {coordinates}], and returns the map's address.
static LLVMValueRef read_tensor(Ptx *ptx, const PtxOperand *operand, guint axes) {
  if (operand->kind != PTX_ADDRESS || operand->parts->len != 2) {
    ptx_fail(ptx, "an operand should be a tensor map and its coordinates, in brackets");
    return LLVMConstNull(ptx->ir->pointer);
  }
  for (guint axis = 0; axis < axes; axis++)
    ptx_put(ptx, PTX_BULK_WORDS + axis,
            ptx_value(ptx, ptx_element(ptx, operand->parts->pdata[1], axis, axes),
                      ptx_type_named("s32")));
  return ptx_pointer(ptx, ptx_value(ptx, operand->parts->pdata[0], ptx_type_named("u64")),
                     IR_SPACE_GENERIC);
}

static void read_offsets(Ptx *ptx, const PtxOperand *operand, guint axes) {
  for (guint i = 0; i < axes - 2; i++) {
    LLVMValueRef offset =
        ptx_value(ptx, ptx_element(ptx, operand, i, axes - 2), ptx_type_named("b16"));
    ptx_put(ptx, PTX_BULK_WORDS + axes + i, emit_resize(ptx->ir, offset, 32, FALSE));
  }
}

// `space` is an index in SPACES.
static LLVMValueRef read_side(Ptx *ptx, guint position, int space, guint axes) {
  const PtxOperand *operand = ptx_operand(ptx, position);
  if (space)
    return ptx_address(ptx, operand, IR_SPACE_CLUSTER);
  return axes ? read_tensor(ptx, operand, axes) : ptx_address(ptx, operand, IR_SPACE_GENERIC);
}

// `barrier` is NULL for a store.
static void issue(Ptx *ptx, PtxBulk copy, LLVMValueRef barrier) {
  if (barrier)
    put_pointer(ptx, PTX_BULK_BARRIER, barrier);
  EMIT_CALL(ptx->ir, PTX_BULK_NAME, ptx->ir->none, emit_i32(ptx->ir, copy.bits));
  if (barrier)
    ptx_release_to_barrier(ptx, barrier, 0);
}

void ptx_lower_bulk_copy(Ptx *ptx) {
  if (ptx_take(ptx, "prefetch")) {
    ptx_ignore(ptx, "tensor 1d 2d 3d 4d 5d L2 global tile im2col L2::cache_hint");
    ptx_operand(ptx, MAX(ptx_operand_count(ptx), 1) - 1);
    return;
  }
  PtxBulk copy = {.bits = 0};
  if (ptx_take(ptx, "tensor")) {
    copy.axes = 1 + ptx_require(ptx, "1d 2d 3d 4d 5d");
    ptx_ignore(ptx, "tile");
  }
  if (ptx_take_one(ptx, "im2col::w im2col::w::128 tile::gather4 tile::scatter4") >= 0)
    ptx_fail(ptx, "the CPU device does not support Blackwell's modes of tensor copy");
  int to = ptx_require(ptx, SPACES), from = ptx_require_another(ptx, SPACES);
  copy.kind = !to ? PTX_BULK_STORE : !from ? PTX_BULK_LOAD : PTX_BULK_FROM_SHARED;
  if ((!to && !from) || (copy.axes && to && from))
    ptx_fail(ptx, "it cannot copy between those state spaces");
  copy.is_im2col = copy.axes > 2 && ptx_take(ptx, to ? "im2col" : "im2col_no_offs");
  ptx_require(ptx, to ? TRACKED : "bulk_group");
  if (ptx_take(ptx, "reduce")) {
    copy.reduction = take_reduction(ptx);
    copy.type = copy.axes ? 0 : take_reduced_type(ptx);
  }
  guint next = 0;
  put_pointer(ptx, PTX_BULK_TO, read_side(ptx, next++, to, copy.axes));
  put_pointer(ptx, PTX_BULK_FROM, read_side(ptx, next++, from, copy.axes));
  if (!copy.axes)
    ptx_put(ptx, PTX_BULK_BYTES, ptx_read_word(ptx, next++));
  LLVMValueRef barrier = to ? ptx_address(ptx, ptx_operand(ptx, next++), IR_SPACE_CLUSTER) : NULL;
  if (copy.is_im2col && to)
    read_offsets(ptx, ptx_operand(ptx, next++), copy.axes);
  copy.is_multicast = copy.kind == PTX_BULK_LOAD && ptx_take(ptx, "multicast::cluster");
  if (copy.is_multicast)
    ptx_put(ptx, PTX_BULK_TARGETS,
            emit_resize(ptx->ir, ptx_read(ptx, next++, ptx_type_named("b16")), 32, FALSE));
  if (ptx_take(ptx, "L2::cache_hint"))
    ptx_operand(ptx, next);
  issue(ptx, copy, barrier);
}

void ptx_lower_async_store(Ptx *ptx, gboolean reduces) {
  enum { MOST_BYTES = 16 };
  ptx_require(ptx, TRACKED);
  ptx_ignore(ptx, "weak relaxed cluster");
  IrAddressSpace space = ptx_take_space(ptx);
  const PtxType *type = ptx_take_type(ptx, 0, PTX_INTEGERS | PTX_FLOAT);
  guint count = ptx_take_vector(ptx), words = ptx_size(type) / 32;
  if (!words || sizeof(guint32) * count * words > MOST_BYTES) {
    ptx_fail(ptx, "it must store 4, 8 or 16 bytes");
    return;
  }
  PtxBulk copy = {.bits = 0};
  copy.kind = PTX_BULK_VALUE;
  if (reduces) {
    copy.reduction = take_reduction(ptx);
    copy.type = take_reduced_type(ptx);
  }
  put_pointer(ptx, PTX_BULK_TO, ptx_address(ptx, ptx_operand(ptx, 0), space));
  for (guint i = 0; i < count * words; i++) {
    LLVMValueRef value =
        ptx_value(ptx, ptx_element(ptx, ptx_operand(ptx, 1), i / words, count), type);
    ptx_put(ptx, PTX_BULK_WORDS + i, emit_field(ptx->ir, value, i % words, 32));
  }
  ptx_put(ptx, PTX_BULK_BYTES, emit_i32(ptx->ir, sizeof(guint32) * count * words));
  issue(ptx, copy, ptx_address(ptx, ptx_operand(ptx, 2), space));
}
