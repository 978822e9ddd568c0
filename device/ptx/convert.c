// mov, which also packs and unpacks, and cvt between any two numeric types.
#include "device/ptx/lowering.h"

#include <math.h>

enum { WHOLE = PTX_SIGNED | PTX_UNSIGNED, FRACTIONAL = PTX_REALS | PTX_SHORT, PART_LIMIT = 4 };

// The type of each part of a vector that holds a whole value.
static PtxType part_type(Ptx *ptx, const PtxOperand *vector, const PtxType *whole) {
  guint count = vector->parts->len;
  if (count == 3 || count > PART_LIMIT || ptx_size(whole) < 8 * count) {
    ptx_fail(ptx, "the vector does not divide the type");
    count = 1;
  }
  return (PtxType){"b", PTX_BITS, ptx_size(whole) / count, 1};
}

static void lower_move(Ptx *ptx, int variant G_GNUC_UNUSED) {
  const PtxType *type = ptx_take_type(ptx, 0, PTX_INTEGERS | PTX_REALS | PTX_PREDICATE);
  const PtxOperand *to = ptx_operand(ptx, 0), *from = ptx_operand(ptx, 1);
  LLVMValueRef value = NULL;
  if (from->kind == PTX_VECTOR) {
    PtxType part = part_type(ptx, from, type);
    LLVMValueRef parts[PART_LIMIT];
    for (guint i = 0; i < ptx_size(type) / part.bits; i++)
      parts[i] = ptx_value(ptx, from->parts->pdata[i], &part);
    value = ptx_join(ptx, parts, ptx_size(type) / part.bits);
  } else {
    value = ptx_value(ptx, from, type);
  }
  if (to->kind != PTX_VECTOR) {
    ptx_write(ptx, value);
    return;
  }
  unsigned bits = part_type(ptx, to, type).bits;
  for (guint i = 0; i < ptx_size(type) / bits; i++)
    ptx_assign(ptx, to->parts->pdata[i], ptx_field(ptx, value, i, bits), FALSE);
}

static LLVMValueRef whole_to_whole(Ptx *ptx, LLVMValueRef value, const PtxType *to,
                                   const PtxType *from) {
  if (!ptx_take(ptx, "sat"))
    return ptx_resize(ptx, value, to->bits, ptx_is_signed(from));
  value = ptx_resize(ptx, value, 2 * MAX(to->bits, from->bits), ptx_is_signed(from));
  return ptx_saturate(ptx, value, to->bits, ptx_is_signed(to));
}

// Folds what a double cannot hold of a 64-bit integer into the last bit that it can.
static LLVMValueRef fit_double(Ptx *ptx, LLVMValueRef value, const PtxType *type) {
  LLVMValueRef sticky = ptx_op_n(ptx, LLVMAdd, ptx_op_n(ptx, LLVMAnd, value, 0x7ff), 0x7ff);
  LLVMValueRef folded = ptx_op_n(ptx, LLVMAnd, ptx_op(ptx, LLVMOr, value, sticky), ~0x7ff);
  LLVMValueRef size = ptx_is_signed(type)
                          ? ptx_intrinsic(ptx, "abs", PTX_LIST(value, ptx_constant(ptx, 1, 0)))
                          : value;
  return ptx_select(ptx, ptx_is_n(ptx, LLVMIntULT, size, (gint64)1 << 53), value, folded);
}

static LLVMValueRef whole_to_real(Ptx *ptx, LLVMValueRef value, const PtxType *to,
                                  const PtxType *from) {
  PtxRounding rounding = MAX(ptx_take_one(ptx, PTX_ROUNDINGS), PTX_NEAREST);
  LLVMOpcode cast = ptx_is_signed(from) ? LLVMSIToFP : LLVMUIToFP;
  LLVMTypeRef type = LLVMDoubleTypeInContext(ptx->context);
  if (from->bits == 64 && to->bits == 64 && rounding != PTX_NEAREST) {
    const char *name = ptx_is_signed(from) ? "ll2double" : "ull2double";
    return ptx_real_result(ptx, ptx_call_rounded(ptx, name, rounding, type, &value, 1), to,
                           rounding);
  }
  if (from->bits == 64 && to->bits < 64)
    value = fit_double(ptx, value, from);
  return ptx_real_result(ptx, LLVMBuildCast(ptx->builder, cast, value, type, ""), to, rounding);
}

static LLVMValueRef round_to_whole(Ptx *ptx, LLVMValueRef real, int rounding) {
  static const char *const names[] = {"roundeven", "trunc", "floor", "ceil"};
  return ptx_intrinsic(ptx, names[rounding], &real, 1);
}

// Saturates. NaN gives 0, unless either type has 64 bits: then it gives the top bit alone.
static LLVMValueRef real_to_whole(Ptx *ptx, LLVMValueRef real, const PtxType *to,
                                  const PtxType *from) {
  ptx_ignore(ptx, "sat");
  real = round_to_whole(ptx, real, ptx_require(ptx, "rni rzi rmi rpi"));
  g_autofree char *name =
      g_strdup_printf("llvm.fpto%ci.sat.i%u.f%u", *to->name, to->bits, ptx_width(real));
  LLVMValueRef whole = ptx_call(ptx, name, ptx_integer_type(ptx, to->bits), &real, 1);
  if (to->bits < 64 && from->bits < 64)
    return whole;
  LLVMValueRef top = ptx_constant(ptx, to->bits, (guint64)1 << (to->bits - 1));
  return ptx_select(ptx, ptx_real_is(ptx, LLVMRealUNO, real, real), top, whole);
}

static LLVMValueRef limit_to_finite(Ptx *ptx, LLVMValueRef real, const PtxType *type) {
  double greatest =
      ldexp(2 - ldexp(1, -(int)type->fraction_bits), (1 << (type->exponent_bits - 1)) - 1);
  LLVMValueRef limit = LLVMConstReal(LLVMTypeOf(real), greatest);
  LLVMValueRef is_beyond =
      ptx_real_is(ptx, LLVMRealOGT, ptx_intrinsic(ptx, "fabs", &real, 1), limit);
  return ptx_select(ptx, is_beyond, ptx_intrinsic(ptx, "copysign", PTX_LIST(limit, real)), real);
}

static LLVMValueRef real_to_real(Ptx *ptx, LLVMValueRef real, const PtxType *to) {
  int to_whole = ptx_take_one(ptx, "rni rzi rmi rpi");
  if (to_whole >= 0)
    real = round_to_whole(ptx, real, to_whole);
  if (to->bits == 8)
    ptx_require(ptx, "satfinite");
  else if (ptx_take(ptx, "satfinite"))
    real = limit_to_finite(ptx, real, to);
  // Ties go away from zero if the last bit, which is far below those that tf32 keeps, is set.
  if (to->kind == PTX_SHORT && to->bits == 32 && ptx_take(ptx, "rna")) {
    LLVMValueRef size = ptx_intrinsic(ptx, "fabs", &real, 1);
    LLVMValueRef nudged =
        ptx_from_bits(ptx, ptx_op_n(ptx, LLVMOr, ptx_to_bits(ptx, real), 1), LLVMTypeOf(real));
    real = ptx_select(ptx, ptx_real_is_n(ptx, LLVMRealOLT, size, INFINITY), nudged, real);
  }
  int rounding = ptx_take_one(ptx, to->bits == 8 ? "rn" : PTX_ROUNDINGS);
  return ptx_real_result(ptx, real, to, MAX(rounding, PTX_NEAREST));
}

static LLVMValueRef convert(Ptx *ptx, LLVMValueRef bits, const PtxType *to, const PtxType *from) {
  if (from->kind & WHOLE)
    return (to->kind & WHOLE ? whole_to_whole : whole_to_real)(ptx, bits, to, from);
  LLVMValueRef real = ptx_real(ptx, bits, from);
  return to->kind & WHOLE ? real_to_whole(ptx, real, to, from) : real_to_real(ptx, real, to);
}

// A packed result comes from a packed source, or from two sources with the high lane's first.
static void lower_convert(Ptx *ptx, int variant G_GNUC_UNUSED) {
  const PtxType *to = ptx_take_type(ptx, 0, WHOLE | FRACTIONAL),
                *from = ptx_take_type(ptx, 1, WHOLE | FRACTIONAL);
  LLVMValueRef lanes[2];
  for (unsigned lane = 0; lane < to->lanes; lane++) {
    gboolean is_packed = from->lanes == 2;
    LLVMValueRef source = ptx_read(ptx, is_packed ? 1 : to->lanes - lane, from);
    lanes[lane] = convert(ptx, ptx_field(ptx, source, is_packed ? lane : 0, from->bits), to, from);
  }
  ptx_assign(ptx, ptx_operand(ptx, 0), ptx_join(ptx, lanes, to->lanes), ptx_is_signed(to));
}

const PtxOpcode ptx_convert_opcodes[] = {{"mov", lower_move}, {"cvt", lower_convert}, {NULL}};
