// Finds the guards by their form, since the optimiser rewrites them.
#include "device/codegen/ptx_divisors.h"

#include "device/codegen/ptx_pressure.h"

enum { MOST_USES_FOLLOWED = 64 };

typedef struct {
  LLVMValueRef divisor;
  LLVMValueRef test; // The guard's own test for zero, if it is a select.
  int uses_left;
} Guard;

static gboolean is_one(LLVMValueRef value) {
  return LLVMIsAConstantInt(value) && LLVMConstIntGetZExtValue(value) == 1;
}

static gboolean read_guard(LLVMValueRef value, Guard *guard) {
  if (LLVMIsASelectInst(value) && is_one(LLVMGetOperand(value, 1))) {
    guard->test = LLVMGetOperand(value, 0);
    guard->divisor = LLVMGetOperand(value, 2);
  } else if (g_str_has_prefix(emit_callee_name(value), "llvm.umax.") &&
             is_one(LLVMGetOperand(value, 1))) {
    guard->divisor = LLVMGetOperand(value, 0);
  }
  return guard->divisor != NULL;
}

// Whether the condition holds whenever the guard changes the divisor.
static gboolean is_zero_test(const Guard *guard, LLVMValueRef condition) {
  if (guard->test)
    return condition == guard->test;
  return LLVMIsAICmpInst(condition) && LLVMGetICmpPredicate(condition) == LLVMIntEQ &&
         LLVMGetOperand(condition, 0) == guard->divisor && LLVMIsNull(LLVMGetOperand(condition, 1));
}

// Whether all that is computed from the value is discarded when the divisor is zero.
static gboolean is_discarded(Guard *guard, LLVMValueRef value) {
  IR_EACH_USE (use, value) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsASelectInst(user) && LLVMGetOperandUse(user, 2) == use &&
        is_zero_test(guard, LLVMGetOperand(user, 0)))
      continue;
    gboolean is_arithmetic =
        LLVMIsABinaryOperator(user) || LLVMIsACastInst(user) || LLVMIsAFreezeInst(user);
    if (!is_arithmetic || --guard->uses_left < 0 || !is_discarded(guard, user))
      return FALSE;
  }
  return TRUE;
}

// This keeps the code generator from inferring that the divisor is not zero.
static LLVMValueRef hide_divisor(Emitter *emit, LLVMValueRef value) {
  LLVMValueRef copy = ptx_opaque_copy(emit, value);
  // With these, loads on either side can still be merged. A `memory` of 0 means none.
  const char *const attributes[] = {"memory", "nounwind", "willreturn"};
  for (gsize i = 0; i < G_N_ELEMENTS(attributes); i++)
    LLVMAddCallSiteAttribute(
        copy, LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(emit->context, ir_attribute_kind(attributes[i]), 0));
  return copy;
}

void ptx_unguard_divisors(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  EMIT_EACH_INSTRUCTION (division, module) {
    LLVMTypeRef type = LLVMTypeOf(division);
    if (!ir_is_division(division) || (type != emit.i32 && type != emit.i64))
      continue;
    LLVMValueRef guarded = LLVMGetOperand(division, 1);
    Guard guard = {.uses_left = MOST_USES_FOLLOWED};
    if (!read_guard(guarded, &guard) || !is_discarded(&guard, guarded))
      continue;
    emit_before(&emit, guarded);
    emit_replace(guarded, hide_divisor(&emit, guard.divisor));
  }
}
