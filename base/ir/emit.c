// Thin wrappers over LLVM-C's builder.
#include "base/ir/emit.h"

#include <llvm-c/DebugInfo.h>

Emitter emitter_new(LLVMModuleRef module) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  return (Emitter){module,
                   context,
                   LLVMCreateBuilderInContext(context),
                   LLVMVoidTypeInContext(context),
                   LLVMInt1TypeInContext(context),
                   LLVMInt8TypeInContext(context),
                   LLVMInt32TypeInContext(context),
                   LLVMInt64TypeInContext(context),
                   LLVMPointerTypeInContext(context, 0)};
}

void emitter_clear(Emitter *emit) { LLVMDisposeBuilder(emit->builder); }

void emit_before(Emitter *emit, LLVMValueRef instruction) {
  LLVMPositionBuilderBefore(emit->builder, instruction);
  LLVMSetCurrentDebugLocation2(emit->builder, LLVMInstructionGetDebugLoc(instruction));
}

void emit_at_entry(Emitter *emit, LLVMValueRef function) {
  emit_before(emit, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
}

void emit_replace(LLVMValueRef instruction, LLVMValueRef value) {
  if (LLVMGetFirstUse(instruction))
    LLVMReplaceAllUsesWith(instruction, value);
  LLVMInstructionEraseFromParent(instruction);
}

LLVMValueRef emit_i32(Emitter *emit, guint32 value) {
  return LLVMConstInt(emit->i32, value, FALSE);
}

LLVMValueRef emit_i64(Emitter *emit, guint64 value) {
  return LLVMConstInt(emit->i64, value, FALSE);
}

LLVMTypeRef emit_scalar_type(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

LLVMValueRef emit_splat(LLVMTypeRef type, gint64 value) {
  LLVMValueRef scalar = LLVMConstInt(emit_scalar_type(type), value, value < 0);
  if (emit_scalar_type(type) == type)
    return scalar;
  g_autoptr(GPtrArray) elements = g_ptr_array_new();
  while (elements->len < LLVMGetVectorSize(type))
    g_ptr_array_add(elements, scalar);
  return LLVMConstVector((LLVMValueRef *)elements->pdata, elements->len);
}

LLVMValueRef emit_offset(Emitter *emit, LLVMValueRef pointer, guint64 bytes) {
  LLVMValueRef offset = emit_i64(emit, bytes);
  return bytes ? LLVMBuildGEP2(emit->builder, emit->i8, pointer, &offset, 1, "") : pointer;
}

LLVMValueRef emit_call(Emitter *emit, LLVMValueRef function, LLVMValueRef *arguments) {
  return LLVMBuildCall2(emit->builder, LLVMGlobalGetValueType(function), function, arguments,
                        LLVMCountParams(function), "");
}

LLVMValueRef emit_named_call(Emitter *emit, const char *name, LLVMTypeRef result,
                             LLVMValueRef *arguments, unsigned count) {
  LLVMValueRef function = LLVMGetNamedFunction(emit->module, name);
  if (!function) {
    LLVMTypeRef *types = g_newa(LLVMTypeRef, count + 1);
    for (unsigned i = 0; i < count; i++)
      types[i] = LLVMTypeOf(arguments[i]);
    function = LLVMAddFunction(emit->module, name, LLVMFunctionType(result, types, count, FALSE));
    ir_add_attribute(function, "nounwind");
  }
  return emit_call(emit, function, arguments);
}

LLVMValueRef emit_intrinsic(Emitter *emit, const char *name, LLVMTypeRef *types, unsigned count) {
  return LLVMGetIntrinsicDeclaration(emit->module, LLVMLookupIntrinsicID(name, strlen(name)), types,
                                     count);
}

const char *emit_callee_name(LLVMValueRef instruction) {
  return LLVMIsACallInst(instruction) ? ir_name(LLVMGetCalledValue(instruction)) : "";
}

gsize emit_size_of(Emitter *emit, LLVMTypeRef type) {
  return LLVMABISizeOfType(LLVMGetModuleDataLayout(emit->module), type);
}

gssize emit_static_alloca_size(Emitter *emit, LLVMValueRef instruction) {
  if (!LLVMIsAAllocaInst(instruction) || !LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) ||
      LLVMGetPreviousBasicBlock(LLVMGetInstructionParent(instruction)))
    return -1;
  return emit_size_of(emit, LLVMGetAllocatedType(instruction)) *
         LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 0));
}
