// Integer division and remainder. x86 has no vector instruction for them, and its scalar one traps
// on operands that an idle lane may well hold.
#include "device/simt/wide/emit.h"

static gboolean is_signed(LLVMValueRef source) {
  return LLVMGetInstructionOpcode(source) == LLVMSDiv ||
         LLVMGetInstructionOpcode(source) == LLVMSRem;
}

// A double holds the quotient of 32-bit integers exactly enough to truncate it.
static LLVMValueRef divide_as_doubles(WideEmitter *emitter, LLVMValueRef source,
                                      LLVMValueRef dividend, LLVMValueRef divisor) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef real = LLVMDoubleTypeInContext(emitter->plan->context),
              doubles = wide_chunk_type(emitter, real);
  LLVMOpcode widen = is_signed(source) ? LLVMSIToFP : LLVMUIToFP;
  LLVMValueRef exact = LLVMBuildCast(builder, widen, dividend, doubles, ""),
               by = LLVMGetOperand(source, 1);
  if (wide_plan_is_uniform(emitter->plan, by)) {
    // The reciprocal errs upwards: enough that no whole quotient is lost, too little to gain one.
    LLVMBasicBlockRef here = wide_go_to_level(emitter, wide_level_of(emitter, by));
    LLVMValueRef bottom = LLVMBuildCast(builder, widen, wide_uniform(emitter, by), real, "");
    LLVMValueRef reciprocal = LLVMBuildFDiv(builder, LLVMConstReal(real, 1 + 0x1p-48), bottom, "");
    LLVMPositionBuilderAtEnd(builder, here);
    exact = LLVMBuildFMul(builder, exact, wide_splat(emitter, reciprocal), "");
  } else {
    exact = LLVMBuildFDiv(builder, exact, LLVMBuildCast(builder, widen, divisor, doubles, ""), "");
  }
  LLVMOpcode narrow = is_signed(source) ? LLVMFPToSI : LLVMFPToUI;
  return LLVMBuildFreeze(builder, LLVMBuildCast(builder, narrow, exact, LLVMTypeOf(dividend), ""),
                         "");
}

// With l the bits of d - 1, m = 2^32 (2^l - d) / d + 1 and t the high half of m n, the quotient of
// n by d is (t + (n - t) / 2) / 2^(l - 1).
typedef struct {
  LLVMValueRef multiplier, first_shift, second_shift;
} Reciprocal;

static Reciprocal find_reciprocal(const WideEmitter *emitter, LLVMValueRef divisor) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMValueRef one = wide_word(emitter, 1);
  divisor = wide_pick(emitter, LLVMIntUGT, LLVMBuildFreeze(builder, divisor, ""), one);
  LLVMValueRef zeros = wide_intrinsic(
      emitter, "llvm.ctlz", (LLVMTypeRef[]){emitter->word, NULL},
      (LLVMValueRef[]){LLVMBuildSub(builder, divisor, one, ""), LLVMConstNull(emitter->bit)}, 2);
  LLVMValueRef bits = LLVMBuildSub(builder, wide_word(emitter, 32), zeros, "");
  LLVMValueRef power = LLVMBuildShl(builder, wide_quad(emitter, 1),
                                    LLVMBuildZExt(builder, bits, emitter->quad, ""), "");
  divisor = LLVMBuildZExt(builder, divisor, emitter->quad, "");
  LLVMValueRef excess =
      LLVMBuildShl(builder, LLVMBuildSub(builder, power, divisor, ""), wide_quad(emitter, 32), "");
  LLVMValueRef multiplier =
      LLVMBuildTrunc(builder, LLVMBuildUDiv(builder, excess, divisor, ""), emitter->word, "");
  LLVMValueRef first_shift = wide_pick(emitter, LLVMIntULT, bits, one);
  return (Reciprocal){LLVMBuildAdd(builder, multiplier, one, ""), first_shift,
                      LLVMBuildSub(builder, bits, first_shift, "")};
}

// The high halves of unsigned products, from the even lanes' and the odd lanes' 64-bit ones.
static LLVMValueRef multiply_high(const WideEmitter *emitter, LLVMValueRef vector,
                                  LLVMValueRef scalar) {
  LLVMBuilderRef builder = emitter->builder;
  guint pairs = emitter->chunk / 2, picks[SIMT_WARP_SIZE] = {0};
  LLVMTypeRef quads = LLVMVectorType(emitter->quad, pairs);
  LLVMValueRef low =
      wide_slice(emitter, wide_series(emitter, emitter->quad, G_MAXUINT32, 0), 0, pairs);
  LLVMValueRef half = wide_slice(emitter, wide_series(emitter, emitter->quad, 32, 0), 0, pairs);
  LLVMValueRef factor = LLVMBuildAnd(
      builder, LLVMBuildBitCast(builder, wide_splat(emitter, scalar), quads, ""), low, "");
  LLVMValueRef both = LLVMBuildBitCast(builder, vector, quads, "");
  LLVMValueRef products[] = {LLVMBuildAnd(builder, both, low, ""),
                             LLVMBuildLShr(builder, both, half, "")};
  for (guint odd = 0; odd < 2; odd++)
    products[odd] = LLVMBuildBitCast(builder, LLVMBuildMul(builder, products[odd], factor, ""),
                                     LLVMTypeOf(vector), "");
  for (guint lane = 0; lane < emitter->chunk; lane++)
    picks[lane] = lane % 2 * emitter->chunk + (lane | 1);
  return wide_shuffle(emitter, products[0], products[1], picks, emitter->chunk);
}

// Unsigned conversions are slow before AVX-512, so a uniform divisor becomes a multiplier.
static LLVMValueRef divide_by_multiplying(WideEmitter *emitter, LLVMValueRef dividend,
                                          LLVMValueRef by) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMBasicBlockRef here = wide_go_to_level(emitter, wide_level_of(emitter, by));
  Reciprocal reciprocal = find_reciprocal(emitter, wide_uniform(emitter, by));
  LLVMPositionBuilderAtEnd(builder, here);
  // Two lanes share each 64-bit element, so an idle one must not be poison.
  dividend = LLVMBuildFreeze(builder, dividend, "");
  LLVMValueRef high = multiply_high(emitter, dividend, reciprocal.multiplier);
  LLVMValueRef rest = LLVMBuildLShr(builder, LLVMBuildSub(builder, dividend, high, ""),
                                    wide_splat(emitter, reciprocal.first_shift), "");
  return LLVMBuildLShr(builder, LLVMBuildAdd(builder, high, rest, ""),
                       wide_splat(emitter, reciprocal.second_shift), "");
}

// Lanes that are not running divide by one.
static LLVMValueRef safe_divisor(const WideEmitter *emitter, LLVMValueRef source,
                                 LLVMValueRef divisor, guint chunk) {
  const WideShape *shape = wide_plan_shape(emitter->plan, source);
  const LLVMValueRef *running = emitter->mask.lanes.chunks + chunk;
  LLVMValueRef one = LLVMConstInt(LLVMTypeOf(source), 1, FALSE);
  guint stride = wide_stride(emitter, shape);
  divisor = LLVMBuildFreeze(emitter->builder, divisor, "");
  if (!shape->span)
    return wide_blend(emitter, *running, divisor, wide_splat(emitter, one));
  if (emitter->mask.is_full || stride == emitter->chunks)
    return divisor;
  return LLVMBuildSelect(emitter->builder, wide_any(emitter, running, stride), divisor, one, "");
}

LLVMValueRef wide_divide(WideEmitter *emitter, LLVMValueRef source, const LLVMValueRef *operands,
                         guint chunk) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(source);
  LLVMValueRef by = LLVMGetOperand(source, 1);
  if (LLVMIsAConstantInt(by))
    return LLVMBuildBinOp(builder, opcode, operands[0], operands[1], "");
  if (wide_plan_shape(emitter->plan, source)->span || LLVMGetIntTypeWidth(LLVMTypeOf(source)) > 32)
    return LLVMBuildBinOp(builder, opcode, operands[0],
                          safe_divisor(emitter, source, operands[1], chunk), "");
  LLVMValueRef quotient = !is_signed(source) && LLVMTypeOf(source) == emitter->word &&
                                  wide_plan_is_uniform(emitter->plan, by)
                              ? divide_by_multiplying(emitter, operands[0], by)
                              : divide_as_doubles(emitter, source, operands[0], operands[1]);
  if (opcode == LLVMSDiv || opcode == LLVMUDiv)
    return quotient;
  return LLVMBuildSub(builder, operands[0], LLVMBuildMul(builder, quotient, operands[1], ""), "");
}
