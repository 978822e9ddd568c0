// Short forms of the IR builder's calls, so that an instruction's lowering reads as a formula.
#include "device/ptx/lowering.h"

#include <string.h>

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

unsigned ptx_width(LLVMValueRef value) { return type_width(LLVMTypeOf(value)); }

LLVMTypeRef ptx_integer_type(Ptx *ptx, unsigned bits) {
  return LLVMIntTypeInContext(ptx->context, bits);
}

LLVMValueRef ptx_constant(Ptx *ptx, unsigned bits, guint64 value) {
  return ptx_resize(ptx, LLVMConstInt(ptx_integer_type(ptx, 64), value, FALSE), bits, TRUE);
}

LLVMValueRef ptx_like(LLVMValueRef other, gint64 value) {
  LLVMTypeRef type = LLVMTypeOf(other);
  if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind)
    return LLVMConstReal(type, (double)value);
  unsigned bits = LLVMGetIntTypeWidth(type);
  return LLVMConstInt(type, bits < 64 ? value & ~(G_MAXUINT64 << bits) : (guint64)value,
                      bits >= 64);
}

LLVMValueRef ptx_op(Ptx *ptx, LLVMOpcode opcode, LLVMValueRef left, LLVMValueRef right) {
  return LLVMBuildBinOp(ptx->builder, opcode, left, right, "");
}

LLVMValueRef ptx_op_n(Ptx *ptx, LLVMOpcode opcode, LLVMValueRef left, gint64 right) {
  return ptx_op(ptx, opcode, left, ptx_like(left, right));
}

LLVMValueRef ptx_is(Ptx *ptx, LLVMIntPredicate test, LLVMValueRef left, LLVMValueRef right) {
  return LLVMBuildICmp(ptx->builder, test, left, right, "");
}

LLVMValueRef ptx_is_n(Ptx *ptx, LLVMIntPredicate test, LLVMValueRef left, gint64 right) {
  return ptx_is(ptx, test, left, ptx_like(left, right));
}

LLVMValueRef ptx_real_is(Ptx *ptx, LLVMRealPredicate test, LLVMValueRef left, LLVMValueRef right) {
  return LLVMBuildFCmp(ptx->builder, test, left, right, "");
}

LLVMValueRef ptx_real_is_n(Ptx *ptx, LLVMRealPredicate test, LLVMValueRef left, double right) {
  return ptx_real_is(ptx, test, left, LLVMConstReal(LLVMTypeOf(left), right));
}

LLVMValueRef ptx_select(Ptx *ptx, LLVMValueRef condition, LLVMValueRef yes, LLVMValueRef no) {
  return LLVMBuildSelect(ptx->builder, condition, yes, no, "");
}

LLVMValueRef ptx_resize(Ptx *ptx, LLVMValueRef value, unsigned bits, gboolean is_signed) {
  return LLVMBuildIntCast2(ptx->builder, value, ptx_integer_type(ptx, bits), is_signed, "");
}

LLVMValueRef ptx_resize_real(Ptx *ptx, LLVMValueRef real, unsigned bits) {
  LLVMTypeRef type =
      bits == 64 ? LLVMDoubleTypeInContext(ptx->context) : LLVMFloatTypeInContext(ptx->context);
  return LLVMBuildFPCast(ptx->builder, real, type, "");
}

LLVMValueRef ptx_to_bits(Ptx *ptx, LLVMValueRef value) {
  gboolean is_pointer = LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
  LLVMTypeRef type = ptx_integer_type(ptx, ptx_width(value));
  return LLVMBuildCast(ptx->builder, is_pointer ? LLVMPtrToInt : LLVMBitCast, value, type, "");
}

LLVMValueRef ptx_from_bits(Ptx *ptx, LLVMValueRef bits, LLVMTypeRef type) {
  gboolean is_pointer = LLVMGetTypeKind(type) == LLVMPointerTypeKind;
  bits = ptx_resize(ptx, bits, type_width(type), FALSE);
  return LLVMBuildCast(ptx->builder, is_pointer ? LLVMIntToPtr : LLVMBitCast, bits, type, "");
}

LLVMValueRef ptx_field(Ptx *ptx, LLVMValueRef value, unsigned index, unsigned bits) {
  return ptx_resize(ptx, index ? ptx_op_n(ptx, LLVMLShr, value, index * bits) : value, bits, FALSE);
}

LLVMValueRef ptx_join(Ptx *ptx, LLVMValueRef *fields, unsigned count) {
  unsigned bits = ptx_width(fields[0]);
  LLVMValueRef whole = ptx_resize(ptx, fields[0], count * bits, FALSE);
  for (unsigned i = 1; i < count; i++) {
    LLVMValueRef field = ptx_resize(ptx, fields[i], count * bits, FALSE);
    whole = ptx_op(ptx, LLVMOr, whole, ptx_op_n(ptx, LLVMShl, field, i * bits));
  }
  return whole;
}

LLVMValueRef ptx_saturate(Ptx *ptx, LLVMValueRef value, unsigned bits, gboolean is_signed) {
  LLVMValueRef greatest = ptx_constant(ptx, bits - is_signed, G_MAXUINT64);
  greatest = ptx_resize(ptx, greatest, ptx_width(value), FALSE);
  LLVMValueRef least = is_signed ? ptx_op_n(ptx, LLVMXor, greatest, -1) : ptx_like(value, 0);
  value = ptx_intrinsic(ptx, "smin", PTX_LIST(value, greatest));
  return ptx_resize(ptx, ptx_intrinsic(ptx, "smax", PTX_LIST(value, least)), bits, FALSE);
}

LLVMValueRef ptx_call(Ptx *ptx, const char *name, LLVMTypeRef result, LLVMValueRef *arguments,
                      unsigned count) {
  LLVMTypeRef *parameters = g_newa(LLVMTypeRef, count);
  for (unsigned i = 0; i < count; i++)
    parameters[i] = LLVMTypeOf(arguments[i]);
  LLVMTypeRef type = LLVMFunctionType(result, parameters, count, FALSE);
  LLVMValueRef function = LLVMGetOrInsertFunction(ptx->module, name, strlen(name), type);
  return LLVMBuildCall2(ptx->builder, type, function, arguments, count, "");
}

LLVMValueRef ptx_intrinsic(Ptx *ptx, const char *name, LLVMValueRef *arguments, unsigned count) {
  g_autofree char *full_name = g_strconcat("llvm.", name, NULL);
  unsigned id = LLVMLookupIntrinsicID(full_name, strlen(full_name));
  if (!id) {
    ptx_fail(ptx, "there is no such form");
    return NULL;
  }
  gboolean is_overloaded = LLVMIntrinsicIsOverloaded(id);
  LLVMTypeRef overload = is_overloaded ? LLVMTypeOf(arguments[0]) : NULL;
  LLVMValueRef function = LLVMGetIntrinsicDeclaration(ptx->module, id, &overload, is_overloaded);
  g_assert(LLVMCountParams(function) == count);
  for (unsigned i = 0; i < count; i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, i));
    if (type != LLVMTypeOf(arguments[i]))
      arguments[i] = ptx_from_bits(ptx, ptx_to_bits(ptx, arguments[i]), type);
  }
  return LLVMBuildCall2(ptx->builder, LLVMGlobalGetValueType(function), function, arguments, count,
                        "");
}

LLVMValueRef ptx_shuffle(Ptx *ptx, LLVMValueRef word, LLVMValueRef lane) {
  LLVMValueRef all = ptx_constant(ptx, 32, G_MAXUINT32), last = ptx_constant(ptx, 32, 31);
  return ptx_intrinsic(ptx, "nvvm.shfl.sync.idx.i32", PTX_LIST(all, word, lane, last));
}
