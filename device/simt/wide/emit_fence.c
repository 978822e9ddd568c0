// Emits fences. x86 reorders only a store with a later load, so a fence needs no instruction next
// to a locked one, and the fences that a block's gangs run before one barrier can share an
// instruction.
#include "device/simt/wide/emit.h"

static gboolean is_locked(LLVMValueRef instruction) {
  return (LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction)) &&
         !simt_is_private_pointer(LLVMGetOperand(instruction, 0));
}

// The nearest instruction in the block, in one direction, that may use memory or let others use it.
static LLVMValueRef neighbour(LLVMValueRef instruction, LLVMValueRef (*step)(LLVMValueRef)) {
  do
    instruction = step(instruction);
  while (instruction && ir_address_operand(instruction) < 0 &&
         (!LLVMIsACallInst(instruction) || ir_is_pure_call(instruction) ||
          simt_is_marker(simt_operation(instruction))));
  return instruction;
}

static gboolean is_full_fence(LLVMValueRef instruction) {
  return LLVMIsAFenceInst(instruction) && !LLVMIsAtomicSingleThread(instruction) &&
         LLVMGetOrdering(instruction) == LLVMAtomicOrderingSequentiallyConsistent;
}

static void emit_fence(Emitter *ir, gboolean needs_instruction) {
  LLVMBuildFence(ir->builder, LLVMAtomicOrderingSequentiallyConsistent, !needs_instruction, "");
}

// The accesses are volatile, so that the variable stays one for all the gangs.
static void set_owed(const WideEmitter *emitter, gboolean is_owed) {
  Emitter *ir = emitter->ir;
  LLVMSetVolatile(LLVMBuildStore(ir->builder, emit_i32(ir, is_owed), emitter->owed_fence), TRUE);
}

static gboolean precedes_barrier(LLVMValueRef fence) {
  LLVMValueRef next = neighbour(fence, LLVMGetNextInstruction);
  return next && simt_operation(next) == SIMT_BARRIER;
}

void wide_emit_fence(WideEmitter *emitter, LLVMValueRef source) {
  Emitter *ir = emitter->ir;
  if (!is_full_fence(source)) {
    emit_copy(ir, source, NULL);
    return;
  }
  LLVMValueRef before = neighbour(source, LLVMGetPreviousInstruction);
  LLVMValueRef after = neighbour(source, LLVMGetNextInstruction);
  gboolean is_implied = (before && is_locked(before)) || (after && is_locked(after));
  gboolean is_shared = !is_implied && precedes_barrier(source);
  emit_fence(ir, !is_implied && !is_shared);
  if (!is_shared)
    return;
  if (!emitter->owed_fence)
    emitter->owed_fence = emit_variable(ir, ir->i32);
  set_owed(emitter, TRUE);
  emitter->sharing_barrier = after;
}

void wide_emit_owed_fence(WideEmitter *emitter, LLVMValueRef barrier) {
  Emitter *ir = emitter->ir;
  if (barrier != emitter->sharing_barrier)
    return;
  LLVMValueRef is_owed = LLVMBuildLoad2(ir->builder, ir->i32, emitter->owed_fence, "");
  LLVMSetVolatile(is_owed, TRUE);
  EmitIf first = emit_if(ir, LLVMBuildIsNotNull(ir->builder, is_owed, ""));
  emit_fence(ir, TRUE);
  set_owed(emitter, FALSE);
  emit_end_if(ir, &first);
}
