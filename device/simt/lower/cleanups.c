// Clang leaves a scope through one cleanup block, which ends the lifetimes of the scope's variables
// and then switches on a number that identifies the jump's destination. The engines do not need
// lifetime.end, so this pass turns `break`, `continue` and `return` back into direct jumps.
// Otherwise the control-flow graph would have paths that no lane takes, and lanes would reconverge
// at the wrong places.
#include "device/simt/lower/passes.h"

enum { MOST_HOPS = 64 };

// Whether the variable may be the one in which Clang keeps the destination's number. The user's
// variables have lifetime markers, or are assigned values that are not constants.
static gboolean holds_destination(Emitter *emit, LLVMValueRef variable) {
  if (!LLVMIsAAllocaInst(variable) || LLVMGetAllocatedType(variable) != emit->i32)
    return FALSE;
  IR_EACH_USE (use, variable) {
    LLVMValueRef user = LLVMGetUser(use);
    if (!LLVMIsALoadInst(user) &&
        !(LLVMIsAStoreInst(user) && LLVMIsAConstantInt(LLVMGetOperand(user, 0))))
      return FALSE;
  }
  return TRUE;
}

static gboolean is_jump(LLVMValueRef instruction) {
  return LLVMIsABranchInst(instruction) && !LLVMIsConditional(instruction);
}

static LLVMBasicBlockRef case_of(LLVMValueRef dispatch, LLVMValueRef number) {
  for (unsigned i = 1; i < LLVMGetNumSuccessors(dispatch); i++)
    if (LLVMGetSwitchCaseValue(dispatch, i) == number)
      return LLVMGetSuccessor(dispatch, i);
  return LLVMGetSwitchDefaultDest(dispatch);
}

// Takes a store of a destination's number. It follows the next jump through empty blocks and
// through the switches on that number, and makes the jump go directly to the final target.
static void redirect(LLVMValueRef store) {
  LLVMValueRef jump = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(store));
  if (!is_jump(jump))
    return;
  for (LLVMValueRef later = store; (later = LLVMGetNextInstruction(later));)
    if (LLVMIsAStoreInst(later) && LLVMGetOperand(later, 1) == LLVMGetOperand(store, 1))
      return;
  LLVMBasicBlockRef block = LLVMGetSuccessor(jump, 0);
  for (guint hops = 0; hops < MOST_HOPS; hops++) {
    LLVMValueRef first = LLVMGetFirstInstruction(block), second = LLVMGetNextInstruction(first);
    if (is_jump(first)) {
      block = LLVMGetSuccessor(first, 0);
      continue;
    }
    if (!LLVMIsALoadInst(first) || LLVMGetOperand(first, 0) != LLVMGetOperand(store, 1) ||
        !LLVMIsASwitchInst(second) || LLVMGetOperand(second, 0) != first)
      return;
    block = case_of(second, LLVMGetOperand(store, 0));
    if (!LLVMIsAPHINode(LLVMGetFirstInstruction(block)))
      LLVMSetSuccessor(jump, 0, block);
  }
}

gboolean lower_cleanups(Lowering *lowering) {
  Emitter *emit = &lowering->emit;
  IR_EACH_FUNCTION (function, emit->module)
    if (g_str_has_prefix(ir_name(function), "llvm.lifetime.end"))
      EMIT_EACH_CALL (call, function)
        LLVMInstructionEraseFromParent(call);
  EMIT_EACH_INSTRUCTION (variable, emit->module)
    if (holds_destination(emit, variable))
      IR_EACH_USE (use, variable)
        if (LLVMIsAStoreInst(LLVMGetUser(use)))
          redirect(LLVMGetUser(use));
  return TRUE;
}
