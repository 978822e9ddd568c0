// Converts between the bits of each floating-point format and the float or double that it is
// computed in. The host's conversions round to nearest, so a directed rounding is made by adjusting
// that result by one unit in the last place.
#include "device/ptx/lowering.h"

#include <math.h>

enum { FLOAT_FRACTION_BITS = 23, FLOAT_BIAS = 127 };

static gboolean is_half(const PtxType *type) {
  return type->fraction_bits == 10 && type->bits == 16;
}
static int bias(const PtxType *type) { return (1 << (type->exponent_bits - 1)) - 1; }
static LLVMTypeRef float_type(Ptx *ptx) { return LLVMFloatTypeInContext(ptx->ir->context); }
static LLVMValueRef magnitude(Ptx *ptx, LLVMValueRef real) {
  return ptx_intrinsic(ptx, "fabs", &real, 1);
}
static LLVMValueRef is_nan(Ptx *ptx, LLVMValueRef real) {
  return emit_fcmp(ptx->ir, LLVMRealUNO, real, real);
}
static LLVMValueRef scale(Ptx *ptx, LLVMValueRef real, int exponent) {
  return emit_op(ptx->ir, LLVMFMul, real, LLVMConstReal(LLVMTypeOf(real), ldexp(1, exponent)));
}

static LLVMValueRef decode_half(Ptx *ptx, LLVMValueRef bits) {
  return emit_resize_real(
      ptx->ir, emit_from_bits(ptx->ir, bits, LLVMHalfTypeInContext(ptx->ir->context)), 32);
}

// e4m3 has no infinity, and one NaN of each sign. Its fields are placed in a half, which is then
// scaled for the difference in bias.
static LLVMValueRef decode_e4m3(Ptx *ptx, LLVMValueRef bits) {
  LLVMValueRef fields = emit_op_n(ptx->ir, LLVMShl, emit_resize(ptx->ir, bits, 16, TRUE), 7);
  LLVMValueRef real = scale(ptx, decode_half(ptx, emit_op_n(ptx->ir, LLVMAnd, fields, 0xbf80)), 8);
  LLVMValueRef is_number = emit_icmp_n(ptx->ir, LLVMIntNE, emit_field(ptx->ir, bits, 0, 7), 0x7f);
  return emit_select(ptx->ir, is_number, real, LLVMConstReal(float_type(ptx), NAN));
}

LLVMValueRef ptx_decode(Ptx *ptx, LLVMValueRef bits, const PtxType *type) {
  if (type->bits == 64)
    return emit_from_bits(ptx->ir, bits, LLVMDoubleTypeInContext(ptx->ir->context));
  if (type->exponent_bits == 4)
    return decode_e4m3(ptx, bits);
  // Each other format is a half or a float without some low bits of the fraction.
  unsigned whole = type->exponent_bits == 5 ? 16 : 32;
  bits = emit_op_n(ptx->ir, LLVMShl, emit_resize(ptx->ir, bits, whole, FALSE), whole - type->bits);
  if (type->kind == PTX_REDUCED && type->bits == 32)
    bits = emit_op_n(ptx->ir, LLVMAnd, bits, -(1 << (FLOAT_FRACTION_BITS - type->fraction_bits)));
  return whole == 16 ? decode_half(ptx, bits) : emit_from_bits(ptx->ir, bits, float_type(ptx));
}

LLVMValueRef ptx_round_to_odd(Ptx *ptx, LLVMValueRef rounded, LLVMValueRef lost) {
  LLVMValueRef bits = emit_to_bits(ptx->ir, rounded);
  LLVMValueRef overshot = emit_op(ptx->ir, LLVMXor, emit_icmp_n(ptx->ir, LLVMIntSLT, bits, 0),
                                  emit_fcmp_n(ptx->ir, LLVMRealOLT, lost, 0));
  LLVMValueRef odd =
      emit_op(ptx->ir, LLVMSub, bits, emit_resize(ptx->ir, overshot, emit_width(bits), FALSE));
  odd = emit_from_bits(ptx->ir, emit_op_n(ptx->ir, LLVMOr, odd, 1), LLVMTypeOf(rounded));
  return emit_select(ptx->ir, emit_fcmp_n(ptx->ir, LLVMRealONE, lost, 0), odd, rounded);
}

// Shifts an integer right, rounding to nearest with ties to even.
static LLVMValueRef drop_bits(Ptx *ptx, LLVMValueRef bits, unsigned count) {
  LLVMValueRef is_odd = emit_op_n(ptx->ir, LLVMAnd, emit_op_n(ptx->ir, LLVMLShr, bits, count), 1);
  bits =
      emit_op(ptx->ir, LLVMAdd, emit_op_n(ptx->ir, LLVMAdd, bits, (1 << (count - 1)) - 1), is_odd);
  return emit_op_n(ptx->ir, LLVMLShr, bits, count);
}

// Rounds to one of the 8-bit formats, which always saturate.
static LLVMValueRef nearest_byte(Ptx *ptx, LLVMValueRef real, const PtxType *type) {
  LLVMValueRef greatest = emit_like(real, type->exponent_bits == 4 ? 448 : 57344);
  LLVMValueRef size = ptx_intrinsic(ptx, "minnum", EMIT_LIST(magnitude(ptx, real), greatest));
  // A subnormal is encoded as a multiple of the smallest subnormal. Adding 2^23 rounds that
  // multiple to an integer in the float's low bits.
  LLVMValueRef is_small = emit_fcmp_n(ptx->ir, LLVMRealOLT, size, ldexp(1, 1 - bias(type)));
  LLVMValueRef steps = scale(ptx, size, bias(type) - 1 + (int)type->fraction_bits);
  LLVMValueRef small =
      emit_to_bits(ptx->ir, emit_op_n(ptx->ir, LLVMFAdd, steps, 1 << FLOAT_FRACTION_BITS));
  LLVMValueRef rebased = emit_op_n(ptx->ir, LLVMSub, emit_to_bits(ptx->ir, size),
                                   (FLOAT_BIAS - bias(type)) << FLOAT_FRACTION_BITS);
  LLVMValueRef normal = drop_bits(ptx, rebased, FLOAT_FRACTION_BITS - type->fraction_bits);
  LLVMValueRef sign =
      emit_op_n(ptx->ir, LLVMAnd, emit_field(ptx->ir, emit_to_bits(ptx->ir, real), 3, 8), 0x80);
  return emit_op(ptx->ir, LLVMOr, sign,
                 emit_field(ptx->ir, emit_select(ptx->ir, is_small, small, normal), 0, 8));
}

static LLVMValueRef nearest(Ptx *ptx, LLVMValueRef real, const PtxType *type) {
  if (type->kind == PTX_FLOAT)
    return emit_to_bits(ptx->ir, emit_resize_real(ptx->ir, real, type->bits));
  if (is_half(type))
    return emit_to_bits(ptx->ir, LLVMBuildFPTrunc(ptx->ir->builder, real,
                                                  LLVMHalfTypeInContext(ptx->ir->context), ""));
  if (type->bits == 8)
    return nearest_byte(ptx, real, type);
  unsigned dropped = FLOAT_FRACTION_BITS - type->fraction_bits;
  LLVMValueRef kept = drop_bits(ptx, emit_to_bits(ptx->ir, real), dropped);
  return type->bits == 32 ? emit_op_n(ptx->ir, LLVMShl, kept, dropped)
                          : emit_field(ptx->ir, kept, 0, 16);
}

static LLVMValueRef apply_directed_rounding(Ptx *ptx, LLVMValueRef bits, LLVMValueRef real,
                                            const PtxType *type, PtxRounding rounding) {
  LLVMValueRef got = emit_resize_real(ptx->ir, ptx_decode(ptx, bits, type), emit_width(real));
  LLVMValueRef is_short =
      emit_fcmp(ptx->ir, LLVMRealOLT, magnitude(ptx, got), magnitude(ptx, real));
  LLVMValueRef is_long = emit_fcmp(ptx->ir, LLVMRealOGT, magnitude(ptx, got), magnitude(ptx, real));
  static const LLVMRealPredicate outward[] = {
      [PTX_TO_ZERO] = LLVMRealPredicateFalse, [PTX_DOWN] = LLVMRealOLT, [PTX_UP] = LLVMRealOGT};
  LLVMValueRef step = emit_select(ptx->ir, emit_fcmp_n(ptx->ir, outward[rounding], real, 0),
                                  emit_resize(ptx->ir, is_short, type->bits, FALSE),
                                  emit_resize(ptx->ir, is_long, type->bits, TRUE));
  unsigned padding = type->bits - 1 - type->exponent_bits - type->fraction_bits;
  return emit_op(ptx->ir, LLVMAdd, bits, emit_op_n(ptx->ir, LLVMShl, step, padding));
}

LLVMValueRef ptx_encode(Ptx *ptx, LLVMValueRef real, const PtxType *type, PtxRounding rounding) {
  if (type->kind != PTX_FLOAT && emit_width(real) == 64) {
    LLVMValueRef near = emit_resize_real(ptx->ir, real, 32);
    real = ptx_round_to_odd(ptx, near,
                            emit_op(ptx->ir, LLVMFSub, real, emit_resize_real(ptx->ir, near, 64)));
  }
  LLVMValueRef bits = nearest(ptx, real, type);
  if (rounding != PTX_NEAREST)
    bits = apply_directed_rounding(ptx, bits, real, type, rounding);
  if (type->kind == PTX_FLOAT)
    return bits;
  LLVMValueRef canonical_nan = emit_like(bits, ((gint64)1 << (type->bits - 1)) - 1);
  return emit_select(ptx->ir, is_nan(ptx, real), canonical_nan, bits);
}

// With .ftz, a subnormal becomes a zero of its sign.
static LLVMValueRef flush(Ptx *ptx, LLVMValueRef bits, const PtxType *type) {
  if (!ptx_take(ptx, "ftz") || type->kind == PTX_REDUCED)
    return bits;
  LLVMValueRef exponent = emit_field(
      ptx->ir, emit_op_n(ptx->ir, LLVMLShr, bits, type->fraction_bits), 0, type->exponent_bits);
  LLVMValueRef zero = emit_op_n(ptx->ir, LLVMAnd, bits, (gint64)(G_MAXUINT64 << (type->bits - 1)));
  return emit_select(ptx->ir, emit_icmp_n(ptx->ir, LLVMIntEQ, exponent, 0), zero, bits);
}

// In cvt, .ftz applies only to an f32 source or result.
static gboolean is_flushed(Ptx *ptx, const PtxType *type) {
  return type->bits == 32 || !g_str_equal(ptx->statement->name, "cvt");
}

LLVMValueRef ptx_real(Ptx *ptx, LLVMValueRef bits, const PtxType *type) {
  return ptx_decode(ptx, is_flushed(ptx, type) ? flush(ptx, bits, type) : bits, type);
}

LLVMValueRef ptx_real_result(Ptx *ptx, LLVMValueRef real, const PtxType *type,
                             PtxRounding rounding) {
  LLVMValueRef zero = emit_like(real, 0);
  if (ptx_take(ptx, "sat")) {
    real = emit_select(ptx->ir, emit_fcmp(ptx->ir, LLVMRealOGT, real, zero), real, zero);
    real = ptx_intrinsic(ptx, "minnum", EMIT_LIST(real, emit_like(real, 1)));
  }
  if (ptx_take(ptx, "relu"))
    real = emit_select(ptx->ir, emit_fcmp(ptx->ir, LLVMRealUGT, real, zero), real, zero);
  LLVMValueRef bits = ptx_encode(ptx, real, type, rounding);
  return is_flushed(ptx, type) ? flush(ptx, bits, type) : bits;
}

LLVMValueRef ptx_call_rounded(Ptx *ptx, const char *name, PtxRounding rounding, LLVMTypeRef result,
                              LLVMValueRef *arguments, unsigned count) {
  static const char *const suffixes[] = {"rn", "rz", "rd", "ru"};
  g_autofree char *function = g_strdup_printf("__nv_%s_%s", name, suffixes[rounding]);
  return emit_named_call(ptx->ir, function, result, arguments, count);
}
