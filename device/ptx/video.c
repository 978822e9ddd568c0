// Lowers the SIMD video instructions, which work on the two halves or the four bytes of a word.
// __vadd4 and the related intrinsics are implemented with them. Operands with a lane selector or
// mask are not supported.
#include "device/ptx/lowering.h"

typedef enum { ADD, SUBTRACT, AVERAGE, DISTANCE, MINIMUM, MAXIMUM, COMPARE } Operation;

// The lanes have been extended to 32 bits, so nothing here can overflow.
static LLVMValueRef compute(Ptx *ptx, Operation operation, LLVMValueRef left, LLVMValueRef right) {
  static const LLVMIntPredicate tests[] = {LLVMIntEQ,  LLVMIntNE,  LLVMIntSLT,
                                           LLVMIntSLE, LLVMIntSGT, LLVMIntSGE};
  if (operation == COMPARE)
    return emit_resize(
        ptx->ir, emit_icmp(ptx->ir, tests[ptx_require(ptx, "eq ne lt le gt ge")], left, right), 32,
        FALSE);
  if (operation == MINIMUM || operation == MAXIMUM)
    return ptx_intrinsic(ptx, operation == MINIMUM ? "smin" : "smax", EMIT_LIST(left, right));
  LLVMValueRef result =
      emit_op(ptx->ir, operation == ADD || operation == AVERAGE ? LLVMAdd : LLVMSub, left, right);
  if (operation == DISTANCE)
    return ptx_intrinsic(ptx, "abs", EMIT_LIST(result, emit_integer(ptx->ir, 1, 0)));
  if (operation != AVERAGE)
    return result;
  LLVMValueRef away_from_zero =
      emit_resize(ptx->ir, emit_icmp_n(ptx->ir, LLVMIntSGE, result, 0), 32, FALSE);
  return emit_op_n(ptx->ir, LLVMAShr, emit_op(ptx->ir, LLVMAdd, result, away_from_zero), 1);
}

static LLVMValueRef read_lane(Ptx *ptx, guint position, guint type_position, unsigned lane,
                              unsigned bits) {
  const PtxType *type = ptx_take_type(ptx, type_position, PTX_SIGNED | PTX_UNSIGNED);
  return emit_resize(ptx->ir, emit_field(ptx->ir, ptx_read_word(ptx, position), lane, bits), 32,
                     ptx_is_signed(type));
}

// With .add, the result is the sum of the lanes and the third source. Otherwise the lanes are
// packed.
static void lower_lanes(Ptx *ptx, int operation) {
  unsigned count = g_str_has_suffix(ptx->statement->name, "2") ? 2 : 4, bits = 32 / count;
  guint first_source_type = operation != COMPARE;
  gboolean is_signed = ptx_is_signed(ptx_take_type(ptx, 0, PTX_SIGNED | PTX_UNSIGNED));
  LLVMValueRef sum = ptx_read_word(ptx, 3), lanes[4];
  for (unsigned lane = 0; lane < count; lane++) {
    LLVMValueRef result = compute(ptx, operation, read_lane(ptx, 1, first_source_type, lane, bits),
                                  read_lane(ptx, 2, first_source_type + 1, lane, bits));
    sum = emit_op(ptx->ir, LLVMAdd, sum, result);
    lanes[lane] = ptx_take(ptx, "sat") ? emit_saturate(ptx->ir, result, bits, is_signed)
                                       : emit_resize(ptx->ir, result, bits, FALSE);
  }
  ptx_write(ptx, ptx_take(ptx, "add") ? sum : emit_join(ptx->ir, lanes, count));
}

#define BOTH_WIDTHS(name, operation)                                                               \
  {name "2", lower_lanes, operation}, { name "4", lower_lanes, operation }

const PtxOpcode ptx_video_opcodes[] = {
    BOTH_WIDTHS("vadd", ADD),      BOTH_WIDTHS("vsub", SUBTRACT),
    BOTH_WIDTHS("vavrg", AVERAGE), BOTH_WIDTHS("vabsdiff", DISTANCE),
    BOTH_WIDTHS("vmin", MINIMUM),  BOTH_WIDTHS("vmax", MAXIMUM),
    BOTH_WIDTHS("vset", COMPARE),  {NULL},
};
