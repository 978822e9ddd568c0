#include "device/simt/spinning.h"

#include "device/simt/accesses.h"
#include "device/simt/divergence.h"

static LLVMValueRef without_casts(LLVMValueRef value) {
  while (LLVMIsABitCastInst(value) || LLVMIsAPtrToIntInst(value) || LLVMIsAIntToPtrInst(value) ||
         LLVMIsAFreezeInst(value))
    value = LLVMGetOperand(value, 0);
  return value;
}

static gboolean is_field_of_swap(LLVMValueRef value, guint field) {
  return LLVMIsAExtractValueInst(value) && LLVMGetIndices(value)[0] == field &&
         LLVMIsAAtomicCmpXchgInst(LLVMGetOperand(value, 0));
}

// The compare-and-swap whose success a condition tells, and which way. Or NULL.
static LLVMValueRef swap_tested_by(LLVMValueRef condition, gboolean *on_success) {
  *on_success = TRUE;
  if (is_field_of_swap(condition, 1))
    return LLVMGetOperand(condition, 0);
  if (!LLVMIsAICmpInst(condition) || LLVMGetICmpPredicate(condition) > LLVMIntNE)
    return NULL;
  *on_success = LLVMGetICmpPredicate(condition) == LLVMIntEQ;
  for (guint side = 0; side < 2; side++) {
    LLVMValueRef found = LLVMGetOperand(condition, side);
    if (is_field_of_swap(found, 0) &&
        LLVMGetOperand(LLVMGetOperand(found, 0), 1) == LLVMGetOperand(condition, 1 - side))
      return LLVMGetOperand(found, 0);
  }
  return NULL;
}

// Whether a swap expects what it last found, or what was just loaded from its address.
static gboolean expects_fresh_value(const IrGraph *graph, const IrLoop *loop, LLVMValueRef swap) {
  LLVMValueRef expected = without_casts(LLVMGetOperand(swap, 1));
  if (LLVMIsALoadInst(expected))
    return LLVMGetInstructionParent(expected) == loop->header->basic &&
           ir_graph_block_of(graph, swap) == loop->header &&
           LLVMGetOperand(expected, 0) == LLVMGetOperand(swap, 0);
  if (!LLVMIsAPHINode(expected) || LLVMGetInstructionParent(expected) != loop->header->basic)
    return FALSE;
  guint back = LLVMGetIncomingBlock(expected, 1) == loop->latch->basic;
  LLVMValueRef found = without_casts(LLVMGetIncomingValue(expected, back));
  return is_field_of_swap(found, 0) && LLVMGetOperand(found, 0) == swap;
}

// Whether the block leaves the loop once such a swap succeeds. Then a thread goes round again only
// because another has made progress.
static gboolean ends_retries(const IrGraph *graph, const IrLoop *loop, const IrBlock *block) {
  if (block->successors->len < 2)
    return FALSE;
  gboolean on_success = FALSE;
  LLVMValueRef swap =
      swap_tested_by(LLVMGetCondition(LLVMGetBasicBlockTerminator(block->basic)), &on_success);
  return swap && !ir_loop_contains(loop, block->successors->pdata[!on_success]) &&
         expects_fresh_value(graph, loop, swap);
}

static gboolean only_retries(const IrGraph *graph, const IrLoop *loop) {
  for (const IrBlock *block = loop->latch; block != loop->header->dominator;
       block = block->dominator)
    if (ends_retries(graph, loop, block))
      return TRUE;
  return FALSE;
}

static gboolean has_barrier_in_every_round(const IrLoop *loop) {
  for (const IrBlock *block = loop->latch; block != loop->header->dominator;
       block = block->dominator)
    IR_EACH_INSTRUCTION (instruction, block->basic)
      if (simt_is_barrier(simt_operation(instruction)))
        return TRUE;
  return FALSE;
}

// What, in one loop, may change because another thread wrote to memory.
typedef struct {
  const IrGraph *graph;
  const IrLoop *loop;
  gboolean has_barrier; // So the block's own threads get on, and only other blocks may not.
  gboolean has_fence;
  GHashTable *values;
  gboolean is_in_memory; // Shared or local memory may hold such a value.
} Signals;

// Whether it adds a constant other than zero, as a block does to take its next piece of work.
static gboolean takes_ticket(LLVMValueRef access) {
  return LLVMIsAAtomicRMWInst(access) && LLVMGetAtomicRMWBinOp(access) == LLVMAtomicRMWBinOpAdd &&
         LLVMIsAConstantInt(LLVMGetOperand(access, 1)) && !LLVMIsNull(LLVMGetOperand(access, 1));
}

// A fence makes even a plain load of one address read it again in each iteration.
static gboolean polls_after_fence(const Signals *signals, LLVMValueRef load) {
  if (!signals->has_fence || !LLVMIsALoadInst(load))
    return FALSE;
  for (LLVMValueRef address = LLVMGetOperand(load, 0);; address = LLVMGetOperand(address, 0)) {
    if (!ir_loop_defines(signals->graph, signals->loop, address))
      return (cpu_origin_of(address).spaces & (CPU_SPACE_SHARED | CPU_SPACE_GLOBAL)) != 0;
    if (!LLVMIsAGetElementPtrInst(address) ||
        !LLVMIsConstant(LLVMGetOperand(address, LLVMGetNumOperands(address) - 1)))
      return FALSE;
  }
}

static gboolean is_signal(const Signals *signals, LLVMValueRef instruction) {
  if (LLVMIsAStoreInst(instruction) ||
      !(cpu_is_ordered_access(instruction) || polls_after_fence(signals, instruction)))
    return FALSE;
  return !signals->has_barrier ||
         (!takes_ticket(instruction) && !cpu_is_private_pointer(LLVMGetOperand(instruction, 0)));
}

static gboolean carries_signal(const Signals *signals, LLVMValueRef instruction) {
  if (is_signal(signals, instruction))
    return TRUE;
  if (signals->is_in_memory && LLVMIsALoadInst(instruction) &&
      cpu_is_private_pointer(LLVMGetOperand(instruction, 0)))
    return TRUE;
  int count = LLVMIsAStoreInst(instruction) ? 1 : LLVMGetNumOperands(instruction);
  for (int i = 0; i < count; i++)
    if (g_hash_table_contains(signals->values, LLVMGetOperand(instruction, i)))
      return TRUE;
  return FALSE;
}

// Returns whether the branch decides if the loop goes round again.
static gboolean follow_branch(Signals *signals, IrLoop *loop, IrBlock *block) {
  g_autoptr(SimtDivergence) divergence = simt_divergence_new(signals->graph, block);
  IR_EACH_OF (IrBlock, join, divergence->joins)
    IR_EACH_PHI (phi, join)
      g_hash_table_add(signals->values, phi);
  IR_EACH_OF (IrBlock, partial, divergence->divergent)
    IR_EACH_INSTRUCTION (store, partial->basic)
      if (LLVMIsAStoreInst(store) && cpu_is_private_pointer(LLVMGetOperand(store, 1)))
        signals->is_in_memory = TRUE;
  return g_ptr_array_find(divergence->loops, loop, NULL);
}

static gboolean may_spin(const IrGraph *graph, IrLoop *loop) {
  g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
  Signals signals = {.graph = graph,
                     .loop = loop,
                     .has_barrier = has_barrier_in_every_round(loop),
                     .values = values};
  IR_GRAPH_EACH_INSTRUCTION_IN (instruction, graph, loop->header->order, loop->header->end)
    signals.has_fence |= LLVMIsAFenceInst(instruction) != NULL;
  for (guint before = G_MAXUINT; before != g_hash_table_size(values);) {
    before = g_hash_table_size(values);
    IR_GRAPH_EACH_INSTRUCTION_IN (instruction, graph, loop->header->order, loop->header->end) {
      if (!carries_signal(&signals, instruction) || !g_hash_table_add(values, instruction))
        continue;
      if (LLVMIsAStoreInst(instruction))
        signals.is_in_memory |= cpu_is_private_pointer(LLVMGetOperand(instruction, 1));
      if (LLVMIsABranchInst(instruction) &&
          follow_branch(&signals, loop, ir_graph_at(graph, instruction_order)))
        return TRUE;
    }
  }
  return FALSE;
}

gboolean cpu_loop_may_spin(const IrGraph *graph, IrLoop *loop) {
  return may_spin(graph, loop) && !only_retries(graph, loop);
}
