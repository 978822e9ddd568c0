// The meanings of the options are from the CUDA programming guide and from nvcc's PTX.
#include "device/codegen/fast_math.h"

#include "base/ir/emit.h"
#include "device/codegen/options.h"

#define EXPONENT_BITS 0x7f800000U
#define SIGN_BIT 0x80000000U

static void call_fast_functions(Emitter *emit) {
  static const char *const names[] = {"sinf",  "cosf",   "tanf", "sincosf", "logf",
                                      "log2f", "log10f", "expf", "exp10f",  "powf"};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *name = g_strconcat("__nv_", names[i], NULL);
    g_autofree char *fast_name = g_strconcat("__nv_fast_", names[i], NULL);
    LLVMValueRef precise = LLVMGetNamedFunction(emit->module, name);
    LLVMValueRef fast = LLVMGetNamedFunction(emit->module, fast_name);
    if (precise && fast)
      LLVMReplaceAllUsesWith(precise, fast);
    else if (precise)
      ir_rename(precise, fast_name);
  }
}

static void forbid_fusing(Emitter *emit) {
  EMIT_EACH_INSTRUCTION (instruction, emit->module) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul)
      emit_without_flags(emit, instruction);
  }
}

void fast_math_apply(LLVMModuleRef module) {
  CodeOptions options = code_options_of(module);
  g_auto(Emitter) emit = emitter_new(module);
  if (options.uses_fast_math)
    call_fast_functions(&emit);
  if (options.keeps_products_apart)
    forbid_fusing(&emit);
}

static gboolean is_float(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMFloatTypeKind;
}

// Functions that only move bits do not flush.
static gboolean is_library_arithmetic(LLVMValueRef instruction) {
  const char *name = emit_callee_name(instruction);
  return g_str_has_prefix(name, "__nv_") && !strstr(name, "_as_") && !strstr(name, "copysign");
}

static gboolean is_arithmetic(LLVMValueRef value) {
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMFNeg:
  case LLVMFAdd:
  case LLVMFSub:
  case LLVMFMul:
  case LLVMFDiv:
  case LLVMFCmp:
  case LLVMFPExt:
  case LLVMFPTrunc:
    return TRUE;
  default:
    return is_library_arithmetic(value);
  }
}

// Whether the value cannot be subnormal, given that every result of arithmetic is flushed.
static gboolean is_flushed(LLVMValueRef value, GHashTable *seen) {
  if (!LLVMIsAPHINode(value))
    return is_arithmetic(value) || LLVMIsASIToFPInst(value) || LLVMIsAUIToFPInst(value) ||
           (LLVMIsAConstant(value) && LLVMIsNull(value));
  if (!g_hash_table_add(seen, value))
    return TRUE;
  for (unsigned i = 0; i < LLVMCountIncoming(value); i++)
    if (!is_flushed(LLVMGetIncomingValue(value, i), seen))
      return FALSE;
  return TRUE;
}

static LLVMValueRef flush(Emitter *emit, LLVMValueRef value) {
  LLVMValueRef bits = emit_to_bits(emit, value);
  LLVMValueRef is_tiny = LLVMBuildIsNull(
      emit->builder, emit_op(emit, LLVMAnd, bits, emit_i32(emit, EXPONENT_BITS)), "");
  bits = emit_select(emit, is_tiny, emit_op(emit, LLVMAnd, bits, emit_i32(emit, SIGN_BIT)), bits);
  return emit_from_bits(emit, bits, LLVMTypeOf(value));
}

static void flush_operands(Emitter *emit, LLVMValueRef instruction, gboolean flushes_all) {
  emit_before(emit, instruction);
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (is_float(operand) && !(flushes_all && is_flushed(operand, seen)))
      LLVMSetOperand(instruction, i, flush(emit, operand));
  }
}

// A product that is fused with a sum is not a result of its own.
static gboolean will_be_fused(LLVMValueRef product, LLVMValueRef user) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(user);
  return LLVMGetInstructionOpcode(product) == LLVMFMul &&
         (opcode == LLVMFAdd || opcode == LLVMFSub) &&
         LLVMGetFastMathFlags(product) & LLVMGetFastMathFlags(user) & LLVMFastMathAllowContract;
}

static void flush_result(Emitter *emit, LLVMValueRef result) {
  g_autoptr(GPtrArray) users = g_ptr_array_new();
  IR_EACH_USE (use, result)
    if (!will_be_fused(result, LLVMGetUser(use)))
      g_ptr_array_add(users, LLVMGetUser(use));
  if (!is_float(result) || users->len == 0)
    return;
  emit_after(emit, result);
  LLVMValueRef flushed = flush(emit, result);
  for (guint user = 0; user < users->len; user++)
    for (int i = 0; i < LLVMGetNumOperands(users->pdata[user]); i++)
      if (LLVMGetOperand(users->pdata[user], i) == result)
        LLVMSetOperand(users->pdata[user], i, flushed);
}

// The x86 flags for flushing are not used, because they apply to doubles too.
static void flush_subnormals(Emitter *emit, gboolean flushes_all) {
  g_autoptr(GPtrArray) operations = g_ptr_array_new();
  EMIT_EACH_INSTRUCTION (instruction, emit->module)
    if (flushes_all ? is_arithmetic(instruction) : is_library_arithmetic(instruction))
      g_ptr_array_add(operations, instruction);
  for (guint i = 0; i < operations->len; i++)
    flush_operands(emit, operations->pdata[i], flushes_all);
  for (guint i = 0; i < operations->len; i++)
    flush_result(emit, operations->pdata[i]);
}

static void divide_fast(Emitter *emit) {
  EMIT_EACH_INSTRUCTION (division, emit->module) {
    if (LLVMGetInstructionOpcode(division) != LLVMFDiv || !is_float(division))
      continue;
    emit_before(emit, division);
    emit_replace(division, EMIT_CALL(emit, "__nv_fast_fdividef", LLVMTypeOf(division),
                                     LLVMGetOperand(division, 0), LLVMGetOperand(division, 1)));
  }
}

void fast_math_emulate(LLVMModuleRef module) {
  CodeOptions options = code_options_of(module);
  g_auto(Emitter) emit = emitter_new(module);
  if (options.uses_fast_math && options.approximates_division)
    divide_fast(&emit);
  if (options.flushes_subnormals)
    flush_subnormals(&emit, TRUE);
}

void fast_math_flush_calls(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  if (code_options_of(module).flushes_subnormals)
    flush_subnormals(&emit, FALSE);
}
