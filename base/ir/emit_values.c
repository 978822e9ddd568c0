// The emitter's types, constants, arithmetic, conversions and vector operations.
#include "base/ir/emit.h"

LLVMTypeRef emit_scalar_type(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

static unsigned type_width(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind:
    return LLVMGetIntTypeWidth(type);
  case LLVMHalfTypeKind:
  case LLVMBFloatTypeKind:
    return 16;
  case LLVMFloatTypeKind:
    return 32;
  case LLVMVectorTypeKind:
    return LLVMGetVectorSize(type) * type_width(LLVMGetElementType(type));
  default:
    return 64;
  }
}

unsigned emit_width(LLVMValueRef value) { return type_width(LLVMTypeOf(value)); }

LLVMTypeRef emit_integer_type(Emitter *emit, unsigned bits) {
  return LLVMIntTypeInContext(emit->context, bits);
}

LLVMValueRef emit_i32(Emitter *emit, guint32 value) {
  return LLVMConstInt(emit->i32, value, FALSE);
}

LLVMValueRef emit_i64(Emitter *emit, guint64 value) {
  return LLVMConstInt(emit->i64, value, FALSE);
}

LLVMValueRef emit_integer(Emitter *emit, unsigned bits, guint64 value) {
  return emit_splat(emit_integer_type(emit, bits), (gint64)value);
}

static LLVMValueRef scalar_constant(LLVMTypeRef type, gint64 value) {
  if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind)
    return LLVMConstReal(type, (double)value);
  unsigned bits = LLVMGetIntTypeWidth(type);
  return LLVMConstInt(type, bits < 64 ? value & ~(G_MAXUINT64 << bits) : (guint64)value,
                      bits >= 64);
}

LLVMValueRef emit_splat(LLVMTypeRef type, gint64 value) {
  LLVMValueRef scalar = scalar_constant(emit_scalar_type(type), value);
  if (LLVMTypeOf(scalar) == type)
    return scalar;
  g_autoptr(GPtrArray) elements = g_ptr_array_new();
  while (elements->len < LLVMGetVectorSize(type))
    g_ptr_array_add(elements, scalar);
  return LLVMConstVector((LLVMValueRef *)elements->pdata, elements->len);
}

LLVMValueRef emit_like(LLVMValueRef other, gint64 value) {
  return emit_splat(LLVMTypeOf(other), value);
}

LLVMValueRef emit_op(Emitter *emit, LLVMOpcode opcode, LLVMValueRef left, LLVMValueRef right) {
  return LLVMBuildBinOp(emit->builder, opcode, left, right, "");
}

LLVMValueRef emit_op_n(Emitter *emit, LLVMOpcode opcode, LLVMValueRef left, gint64 right) {
  return emit_op(emit, opcode, left, emit_like(left, right));
}

LLVMValueRef emit_icmp(Emitter *emit, LLVMIntPredicate test, LLVMValueRef left,
                       LLVMValueRef right) {
  return LLVMBuildICmp(emit->builder, test, left, right, "");
}

LLVMValueRef emit_icmp_n(Emitter *emit, LLVMIntPredicate test, LLVMValueRef left, gint64 right) {
  return emit_icmp(emit, test, left, emit_like(left, right));
}

LLVMValueRef emit_fcmp(Emitter *emit, LLVMRealPredicate test, LLVMValueRef left,
                       LLVMValueRef right) {
  return LLVMBuildFCmp(emit->builder, test, left, right, "");
}

LLVMValueRef emit_fcmp_n(Emitter *emit, LLVMRealPredicate test, LLVMValueRef left, double right) {
  return emit_fcmp(emit, test, left, LLVMConstReal(LLVMTypeOf(left), right));
}

LLVMValueRef emit_select(Emitter *emit, LLVMValueRef condition, LLVMValueRef yes, LLVMValueRef no) {
  return LLVMBuildSelect(emit->builder, condition, yes, no, "");
}

LLVMValueRef emit_pick(Emitter *emit, LLVMIntPredicate test, LLVMValueRef first,
                       LLVMValueRef second) {
  return emit_select(emit, emit_icmp(emit, test, first, second), first, second);
}

LLVMValueRef emit_resize(Emitter *emit, LLVMValueRef value, unsigned bits, gboolean is_signed) {
  return LLVMBuildIntCast2(emit->builder, value, emit_integer_type(emit, bits), is_signed, "");
}

LLVMValueRef emit_resize_real(Emitter *emit, LLVMValueRef real, unsigned bits) {
  LLVMTypeRef type =
      bits == 64 ? LLVMDoubleTypeInContext(emit->context) : LLVMFloatTypeInContext(emit->context);
  return LLVMBuildFPCast(emit->builder, real, type, "");
}

LLVMValueRef emit_saturate(Emitter *emit, LLVMValueRef value, unsigned bits, gboolean is_signed) {
  LLVMValueRef greatest = emit_integer(emit, bits - is_signed, G_MAXUINT64);
  greatest = emit_resize(emit, greatest, emit_width(value), FALSE);
  LLVMValueRef least = is_signed ? emit_op_n(emit, LLVMXor, greatest, -1) : emit_like(value, 0);
  value = emit_intrinsic_call(emit, "llvm.smin", (LLVMValueRef[]){value, greatest});
  return emit_resize(emit, emit_intrinsic_call(emit, "llvm.smax", (LLVMValueRef[]){value, least}),
                     bits, FALSE);
}

LLVMValueRef emit_to_bits(Emitter *emit, LLVMValueRef value) {
  gboolean is_pointer = LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
  LLVMTypeRef type = emit_integer_type(emit, emit_width(value));
  return LLVMBuildCast(emit->builder, is_pointer ? LLVMPtrToInt : LLVMBitCast, value, type, "");
}

LLVMValueRef emit_from_bits(Emitter *emit, LLVMValueRef bits, LLVMTypeRef type) {
  gboolean is_pointer = LLVMGetTypeKind(type) == LLVMPointerTypeKind;
  bits = emit_resize(emit, bits, type_width(type), FALSE);
  return LLVMBuildCast(emit->builder, is_pointer ? LLVMIntToPtr : LLVMBitCast, bits, type, "");
}

LLVMValueRef emit_field(Emitter *emit, LLVMValueRef value, unsigned index, unsigned bits) {
  return emit_resize(emit, index ? emit_op_n(emit, LLVMLShr, value, (gint64)index * bits) : value,
                     bits, FALSE);
}

LLVMValueRef emit_join(Emitter *emit, const LLVMValueRef *fields, unsigned count) {
  unsigned bits = emit_width(fields[0]);
  LLVMValueRef whole = emit_resize(emit, fields[0], count * bits, FALSE);
  for (unsigned i = 1; i < count; i++) {
    LLVMValueRef field = emit_resize(emit, fields[i], count * bits, FALSE);
    whole = emit_op(emit, LLVMOr, whole, emit_op_n(emit, LLVMShl, field, (gint64)i * bits));
  }
  return whole;
}

LLVMValueRef emit_extract(Emitter *emit, LLVMValueRef value, unsigned index) {
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
  if (kind == LLVMVectorTypeKind)
    return LLVMBuildExtractElement(emit->builder, value, emit_i32(emit, index), "");
  return kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind
             ? LLVMBuildExtractValue(emit->builder, value, index, "")
             : value;
}

LLVMValueRef emit_shuffle(Emitter *emit, LLVMValueRef first, LLVMValueRef second,
                          const guint *indices, guint count) {
  LLVMValueRef *elements = g_newa(LLVMValueRef, count);
  for (guint i = 0; i < count; i++)
    elements[i] = emit_i32(emit, indices[i]);
  return LLVMBuildShuffleVector(emit->builder, first,
                                second ? second : LLVMGetPoison(LLVMTypeOf(first)),
                                LLVMConstVector(elements, count), "");
}

static LLVMValueRef take_run(Emitter *emit, LLVMValueRef low, LLVMValueRef high, guint first,
                             guint count) {
  guint *indices = g_newa0(guint, count);
  for (guint i = 0; i < count; i++)
    indices[i] = first + i;
  return emit_shuffle(emit, low, high, indices, count);
}

LLVMValueRef emit_concatenate(Emitter *emit, const LLVMValueRef *vectors, guint count) {
  if (count == 1)
    return vectors[0];
  LLVMValueRef low = emit_concatenate(emit, vectors, count / 2);
  LLVMValueRef high = emit_concatenate(emit, vectors + count / 2, count / 2);
  return take_run(emit, low, high, 0, 2 * LLVMGetVectorSize(LLVMTypeOf(low)));
}

LLVMValueRef emit_slice(Emitter *emit, LLVMValueRef vector, guint first, guint count) {
  return count == LLVMGetVectorSize(LLVMTypeOf(vector))
             ? vector
             : take_run(emit, vector, NULL, first, count);
}
