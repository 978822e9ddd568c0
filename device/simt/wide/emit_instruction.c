// Dispatches each instruction to the file that translates it. Values that are the same for a whole
// block, or for the whole launch, are hoisted out of the loop over gangs.
#include "device/simt/gang_call.h"
#include "device/simt/warp_call.h"
#include "device/simt/wide/emit.h"

WideLevel wide_level_of(const WideEmitter *emitter, LLVMValueRef source) {
  if (!LLVMIsAInstruction(source))
    return WIDE_PER_RUN;
  guint level = GPOINTER_TO_UINT(g_hash_table_lookup(emitter->levels, source));
  return level ? level - 1 : WIDE_PER_GANG;
}

LLVMBasicBlockRef wide_hoist_to_level(const WideEmitter *emitter, WideLevel level) {
  LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->ir->builder);
  if (level < WIDE_PER_GANG)
    emit_before(emitter->ir, LLVMGetBasicBlockTerminator(emitter->outer_blocks[level]));
  return here;
}

static gboolean loads_parameter(const WideEmitter *emitter, LLVMValueRef load) {
  LLVMValueRef address = LLVMGetOperand(load, 0);
  while (LLVMIsAGetElementPtrInst(address) && LLVMIsConstant(LLVMGetOperand(address, 1)))
    address = LLVMGetOperand(address, 0);
  return address == LLVMGetParam(emitter->plan->kernel, 0);
}

// Whether the instruction is safe to execute speculatively, even if no thread would reach it.
static gboolean can_speculate(const WideEmitter *emitter, LLVMValueRef source) {
  switch (LLVMGetInstructionOpcode(source)) {
  case LLVMLoad:
    return loads_parameter(emitter, source);
  case LLVMCall:
    return ir_is_pure_call(source) && !wide_is_call_of(source, "wide.");
  case LLVMUDiv:
  case LLVMURem:
  case LLVMSDiv:
  case LLVMSRem:
    return LLVMIsAConstantInt(LLVMGetOperand(source, 1)) &&
           LLVMConstIntGetSExtValue(LLVMGetOperand(source, 1)) > 0;
  default:
    return TRUE;
  }
}

static WideLevel choose_level(const WideEmitter *emitter, LLVMValueRef source) {
  if (LLVMGetTypeKind(LLVMTypeOf(source)) == LLVMVoidTypeKind ||
      !wide_plan_is_uniform(emitter->plan, source) || !can_speculate(emitter, source))
    return WIDE_PER_GANG;
  SimtOperation operation = simt_operation(source);
  WideLevel level =
      operation >= SIMT_BLOCK_X && operation <= SIMT_BLOCK_Z ? WIDE_PER_BLOCK : WIDE_PER_RUN;
  for (int i = 0; i < LLVMGetNumOperands(source); i++)
    level = MAX(level, wide_level_of(emitter, LLVMGetOperand(source, i)));
  return level;
}

static void call_by_group(WideEmitter *emitter, LLVMValueRef source, const WideShape *shape) {
  WideVector *result = wide_define(emitter, source);
  for (guint chunk = 0; chunk < emitter->chunks; chunk += wide_stride(emitter, shape)) {
    LLVMValueRef operands[WIDE_MOST_OPERANDS];
    for (int i = 0; i < LLVMGetNumOperands(source); i++)
      operands[i] = wide_entry(emitter, LLVMGetOperand(source, i), 0, chunk, shape);
    LLVMValueRef value = emit_copy(emitter->ir, source, operands);
    for (guint i = 0; i < wide_component_count(LLVMTypeOf(source)); i++)
      result[i].chunks[chunk] = emit_extract(emitter->ir, value, i);
  }
}

static void emit_any_call(WideEmitter *emitter, LLVMValueRef source) {
  SimtOperation operation = simt_operation(source);
  const WideShape *shape = wide_plan_shape(emitter->plan, source);
  if (wide_is_call_of(source, WIDE_THREAD_NAME))
    wide_define(emitter, source)->chunks[0] = emitter->thread;
  else if (wide_is_call_of(source, SIMT_LOCAL_MEMORY_NAME))
    wide_define(emitter, source)->chunks[0] = emitter->local;
  else if (simt_is_identity(operation))
    wide_define(emitter, source)->chunks[0] = emitter->identities[operation];
  else if (simt_is_any_barrier(operation))
    wide_emit_barrier(emitter, source);
  else if (operation == SIMT_WAIT)
    wide_emit_wait(emitter, source);
  else if (simt_is_marker(operation))
    wide_emit_marker(emitter, source);
  else if (operation != SIMT_NONE)
    wide_emit_collective(emitter, source);
  else if (simt_is_gang_call(source))
    wide_emit_gang_call(emitter, source);
  else if (wide_is_call_of(source, SIMT_WARP_CALL_PREFIX))
    wide_emit_warp_call(emitter, source);
  else if (shape && shape->span)
    call_by_group(emitter, source, shape);
  else if (!shape || !(wide_emit_fetch(emitter, source) ||
                       (ir_is_pure_call(source) && wide_emit_math(emitter, source))))
    wide_emit_by_lane(emitter, source, wide_copy, wide_define(emitter, source));
}

static void emit_here(WideEmitter *emitter, LLVMValueRef source) {
  switch (LLVMGetInstructionOpcode(source)) {
  case LLVMLoad:
  case LLVMStore:
    wide_trace_access(emitter, source);
    wide_emit_access(emitter, source);
    break;
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
    wide_trace_access(emitter, source);
    wide_emit_atomic(emitter, source);
    break;
  case LLVMFence:
    wide_emit_fence(emitter, source);
    break;
  case LLVMCall:
    emit_any_call(emitter, source);
    break;
  default:
    if (!wide_emit_move(emitter, source))
      wide_emit_arithmetic(emitter, source);
  }
}

void wide_emit_instruction(WideEmitter *emitter, LLVMValueRef source) {
  const WideShape *shape = wide_plan_shape(emitter->plan, source);
  if (shape && shape->known == WIDE_ALL_KNOWN)
    return;
  emitter->buffers_in_use = 0;
  WideLevel level = choose_level(emitter, source);
  LLVMBasicBlockRef here = wide_hoist_to_level(emitter, level);
  emit_here(emitter, source);
  if (level == WIDE_PER_GANG)
    return;
  LLVMPositionBuilderAtEnd(emitter->ir->builder, here);
  g_hash_table_insert(emitter->levels, source, GUINT_TO_POINTER(level + 1));
}
