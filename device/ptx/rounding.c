// Moves numbers between their formats' bits and the float or double in which they are worked on.
// The processor rounds only to nearest; the other directions step from that to a neighbour.
#include "device/ptx/lowering.h"

#include <math.h>

enum { FLOAT_FRACTION_BITS = 23, FLOAT_BIAS = 127 };

static gboolean is_half(const PtxType *type) {
  return type->fraction_bits == 10 && type->bits == 16;
}
static int bias(const PtxType *type) { return (1 << (type->exponent_bits - 1)) - 1; }
static LLVMTypeRef float_type(Ptx *ptx) { return LLVMFloatTypeInContext(ptx->context); }
static LLVMValueRef magnitude(Ptx *ptx, LLVMValueRef real) {
  return ptx_intrinsic(ptx, "fabs", &real, 1);
}
static LLVMValueRef is_nan(Ptx *ptx, LLVMValueRef real) {
  return ptx_real_is(ptx, LLVMRealUNO, real, real);
}
static LLVMValueRef scale(Ptx *ptx, LLVMValueRef real, int exponent) {
  return ptx_op(ptx, LLVMFMul, real, LLVMConstReal(LLVMTypeOf(real), ldexp(1, exponent)));
}

static LLVMValueRef decode_half(Ptx *ptx, LLVMValueRef bits) {
  return ptx_resize_real(ptx, ptx_from_bits(ptx, bits, LLVMHalfTypeInContext(ptx->context)), 32);
}

// e4m3 has no infinity, and one NaN of each sign. Its fields fit those of a half.
static LLVMValueRef decode_e4m3(Ptx *ptx, LLVMValueRef bits) {
  LLVMValueRef fields = ptx_op_n(ptx, LLVMShl, ptx_resize(ptx, bits, 16, TRUE), 7);
  LLVMValueRef real = scale(ptx, decode_half(ptx, ptx_op_n(ptx, LLVMAnd, fields, 0xbf80)), 8);
  LLVMValueRef is_number = ptx_is_n(ptx, LLVMIntNE, ptx_field(ptx, bits, 0, 7), 0x7f);
  return ptx_select(ptx, is_number, real, LLVMConstReal(float_type(ptx), NAN));
}

LLVMValueRef ptx_decode(Ptx *ptx, LLVMValueRef bits, const PtxType *type) {
  if (type->bits == 64)
    return ptx_from_bits(ptx, bits, LLVMDoubleTypeInContext(ptx->context));
  if (type->exponent_bits == 4)
    return decode_e4m3(ptx, bits);
  // The rest are a half or a float with the low bits of the fraction left out.
  unsigned whole = type->exponent_bits == 5 ? 16 : 32;
  bits = ptx_op_n(ptx, LLVMShl, ptx_resize(ptx, bits, whole, FALSE), whole - type->bits);
  if (type->kind == PTX_SHORT && type->bits == 32)
    bits = ptx_op_n(ptx, LLVMAnd, bits, -(1 << (FLOAT_FRACTION_BITS - type->fraction_bits)));
  return whole == 16 ? decode_half(ptx, bits) : ptx_from_bits(ptx, bits, float_type(ptx));
}

LLVMValueRef ptx_round_to_odd(Ptx *ptx, LLVMValueRef rounded, LLVMValueRef lost) {
  LLVMValueRef bits = ptx_to_bits(ptx, rounded);
  LLVMValueRef overshot = ptx_op(ptx, LLVMXor, ptx_is_n(ptx, LLVMIntSLT, bits, 0),
                                 ptx_real_is_n(ptx, LLVMRealOLT, lost, 0));
  LLVMValueRef odd = ptx_op(ptx, LLVMSub, bits, ptx_resize(ptx, overshot, ptx_width(bits), FALSE));
  odd = ptx_from_bits(ptx, ptx_op_n(ptx, LLVMOr, odd, 1), LLVMTypeOf(rounded));
  return ptx_select(ptx, ptx_real_is_n(ptx, LLVMRealONE, lost, 0), odd, rounded);
}

// Drops low bits from an integer, to nearest with ties to even.
static LLVMValueRef drop_bits(Ptx *ptx, LLVMValueRef bits, unsigned count) {
  LLVMValueRef is_odd = ptx_op_n(ptx, LLVMAnd, ptx_op_n(ptx, LLVMLShr, bits, count), 1);
  bits = ptx_op(ptx, LLVMAdd, ptx_op_n(ptx, LLVMAdd, bits, (1 << (count - 1)) - 1), is_odd);
  return ptx_op_n(ptx, LLVMLShr, bits, count);
}

// The 8-bit formats always saturate.
static LLVMValueRef nearest_byte(Ptx *ptx, LLVMValueRef real, const PtxType *type) {
  LLVMValueRef greatest = ptx_like(real, type->exponent_bits == 4 ? 448 : 57344);
  LLVMValueRef size = ptx_intrinsic(ptx, "minnum", PTX_LIST(magnitude(ptx, real), greatest));
  // A subnormal is a count of least steps, which adding 2^23 rounds into the low bits.
  LLVMValueRef is_small = ptx_real_is_n(ptx, LLVMRealOLT, size, ldexp(1, 1 - bias(type)));
  LLVMValueRef steps = scale(ptx, size, bias(type) - 1 + (int)type->fraction_bits);
  LLVMValueRef small = ptx_to_bits(ptx, ptx_op_n(ptx, LLVMFAdd, steps, 1 << FLOAT_FRACTION_BITS));
  LLVMValueRef rebased = ptx_op_n(ptx, LLVMSub, ptx_to_bits(ptx, size),
                                  (FLOAT_BIAS - bias(type)) << FLOAT_FRACTION_BITS);
  LLVMValueRef normal = drop_bits(ptx, rebased, FLOAT_FRACTION_BITS - type->fraction_bits);
  LLVMValueRef sign = ptx_op_n(ptx, LLVMAnd, ptx_field(ptx, ptx_to_bits(ptx, real), 3, 8), 0x80);
  return ptx_op(ptx, LLVMOr, sign, ptx_field(ptx, ptx_select(ptx, is_small, small, normal), 0, 8));
}

static LLVMValueRef nearest(Ptx *ptx, LLVMValueRef real, const PtxType *type) {
  if (type->kind == PTX_FLOAT)
    return ptx_to_bits(ptx, ptx_resize_real(ptx, real, type->bits));
  if (is_half(type))
    return ptx_to_bits(
        ptx, LLVMBuildFPTrunc(ptx->builder, real, LLVMHalfTypeInContext(ptx->context), ""));
  if (type->bits == 8)
    return nearest_byte(ptx, real, type);
  unsigned dropped = FLOAT_FRACTION_BITS - type->fraction_bits;
  LLVMValueRef kept = drop_bits(ptx, ptx_to_bits(ptx, real), dropped);
  return type->bits == 32 ? ptx_op_n(ptx, LLVMShl, kept, dropped) : ptx_field(ptx, kept, 0, 16);
}

static LLVMValueRef redirect(Ptx *ptx, LLVMValueRef bits, LLVMValueRef real, const PtxType *type,
                             PtxRounding rounding) {
  LLVMValueRef got = ptx_resize_real(ptx, ptx_decode(ptx, bits, type), ptx_width(real));
  LLVMValueRef is_short = ptx_real_is(ptx, LLVMRealOLT, magnitude(ptx, got), magnitude(ptx, real));
  LLVMValueRef is_long = ptx_real_is(ptx, LLVMRealOGT, magnitude(ptx, got), magnitude(ptx, real));
  static const LLVMRealPredicate outward[] = {
      [PTX_TO_ZERO] = LLVMRealPredicateFalse, [PTX_DOWN] = LLVMRealOLT, [PTX_UP] = LLVMRealOGT};
  LLVMValueRef step = ptx_select(ptx, ptx_real_is_n(ptx, outward[rounding], real, 0),
                                 ptx_resize(ptx, is_short, type->bits, FALSE),
                                 ptx_resize(ptx, is_long, type->bits, TRUE));
  unsigned padding = type->bits - 1 - type->exponent_bits - type->fraction_bits;
  return ptx_op(ptx, LLVMAdd, bits, ptx_op_n(ptx, LLVMShl, step, padding));
}

LLVMValueRef ptx_encode(Ptx *ptx, LLVMValueRef real, const PtxType *type, PtxRounding rounding) {
  if (type->kind != PTX_FLOAT && ptx_width(real) == 64) {
    LLVMValueRef near = ptx_resize_real(ptx, real, 32);
    real = ptx_round_to_odd(ptx, near, ptx_op(ptx, LLVMFSub, real, ptx_resize_real(ptx, near, 64)));
  }
  LLVMValueRef bits = nearest(ptx, real, type);
  if (rounding != PTX_NEAREST)
    bits = redirect(ptx, bits, real, type, rounding);
  if (type->kind == PTX_FLOAT)
    return bits;
  LLVMValueRef canonical_nan = ptx_like(bits, ((gint64)1 << (type->bits - 1)) - 1);
  return ptx_select(ptx, is_nan(ptx, real), canonical_nan, bits);
}

// With .ftz, a subnormal becomes a zero of its sign.
static LLVMValueRef flush(Ptx *ptx, LLVMValueRef bits, const PtxType *type) {
  if (!ptx_take(ptx, "ftz") || type->kind == PTX_SHORT)
    return bits;
  LLVMValueRef exponent =
      ptx_field(ptx, ptx_op_n(ptx, LLVMLShr, bits, type->fraction_bits), 0, type->exponent_bits);
  LLVMValueRef zero = ptx_op_n(ptx, LLVMAnd, bits, (gint64)(G_MAXUINT64 << (type->bits - 1)));
  return ptx_select(ptx, ptx_is_n(ptx, LLVMIntEQ, exponent, 0), zero, bits);
}

// In cvt, .ftz is about the f32 side alone.
static gboolean is_flushed(Ptx *ptx, const PtxType *type) {
  return type->bits == 32 || !g_str_equal(ptx->statement->name, "cvt");
}

LLVMValueRef ptx_real(Ptx *ptx, LLVMValueRef bits, const PtxType *type) {
  return ptx_decode(ptx, is_flushed(ptx, type) ? flush(ptx, bits, type) : bits, type);
}

LLVMValueRef ptx_real_result(Ptx *ptx, LLVMValueRef real, const PtxType *type,
                             PtxRounding rounding) {
  LLVMValueRef zero = ptx_like(real, 0);
  if (ptx_take(ptx, "sat")) {
    real = ptx_select(ptx, ptx_real_is(ptx, LLVMRealOGT, real, zero), real, zero);
    real = ptx_intrinsic(ptx, "minnum", PTX_LIST(real, ptx_like(real, 1)));
  }
  if (ptx_take(ptx, "relu"))
    real = ptx_select(ptx, ptx_real_is(ptx, LLVMRealUGT, real, zero), real, zero);
  LLVMValueRef bits = ptx_encode(ptx, real, type, rounding);
  return is_flushed(ptx, type) ? flush(ptx, bits, type) : bits;
}

LLVMValueRef ptx_call_rounded(Ptx *ptx, const char *name, PtxRounding rounding, LLVMTypeRef result,
                              LLVMValueRef *arguments, unsigned count) {
  static const char *const suffixes[] = {"rn", "rz", "rd", "ru"};
  g_autofree char *function = g_strdup_printf("__nv_%s_%s", name, suffixes[rounding]);
  return ptx_call(ptx, function, result, arguments, count);
}
