// Decides whether a loop's exit depends on a value that another thread writes.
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

// If the condition tests whether a compare-and-swap succeeded, returns that instruction, and sets
// *on_success to the condition's value on success. Otherwise returns NULL.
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

// Whether a compare-and-swap expects the value that it found in the last iteration, or a value that
// has just been loaded from its address.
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

// Whether the block leaves the loop when such a compare-and-swap succeeds. A thread then repeats
// the loop only because another thread has made progress.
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

static gboolean has_barrier_in_every_iteration(const IrLoop *loop) {
  for (const IrBlock *block = loop->latch; block != loop->header->dominator;
       block = block->dominator)
    IR_EACH_INSTRUCTION (instruction, block->basic)
      if (simt_is_barrier(simt_operation(instruction)))
        return TRUE;
  return FALSE;
}

// Tracks the values in one loop that may change because another thread writes to memory.
typedef struct {
  const IrGraph *graph;
  const IrLoop *loop;
  // The threads of this block make progress, so only other blocks can be waited for.
  gboolean has_barrier;
  gboolean has_fence;
  GHashTable *values;
  gboolean is_in_memory; // Shared or local memory may hold one of `values`.
} Dependence;

// Whether the access atomically adds a nonzero constant, as a block does to claim its next work
// item.
static gboolean claims_work(LLVMValueRef access) {
  return LLVMIsAAtomicRMWInst(access) && LLVMGetAtomicRMWBinOp(access) == LLVMAtomicRMWBinOpAdd &&
         LLVMIsAConstantInt(LLVMGetOperand(access, 1)) && !LLVMIsNull(LLVMGetOperand(access, 1));
}

// In a loop with a fence, even a plain load of a fixed address is repeated in each iteration.
static gboolean polls_after_fence(const Dependence *dependence, LLVMValueRef load) {
  if (!dependence->has_fence || !LLVMIsALoadInst(load))
    return FALSE;
  for (LLVMValueRef address = LLVMGetOperand(load, 0);; address = LLVMGetOperand(address, 0)) {
    if (!ir_loop_defines(dependence->graph, dependence->loop, address))
      return (simt_origin_of(address).spaces & (SIMT_SPACE_SHARED | SIMT_SPACE_GLOBAL)) != 0;
    if (!LLVMIsAGetElementPtrInst(address) ||
        !LLVMIsConstant(LLVMGetOperand(address, LLVMGetNumOperands(address) - 1)))
      return FALSE;
  }
}

static gboolean reads_other_threads(const Dependence *dependence, LLVMValueRef instruction) {
  if (LLVMIsAStoreInst(instruction) ||
      !(simt_is_ordered_access(instruction) || polls_after_fence(dependence, instruction)))
    return FALSE;
  return !dependence->has_barrier ||
         (!claims_work(instruction) && !simt_is_private_pointer(LLVMGetOperand(instruction, 0)));
}

static gboolean depends_on_other_threads(const Dependence *dependence, LLVMValueRef instruction) {
  if (reads_other_threads(dependence, instruction))
    return TRUE;
  if (dependence->is_in_memory && LLVMIsALoadInst(instruction) &&
      simt_is_private_pointer(LLVMGetOperand(instruction, 0)))
    return TRUE;
  int count = LLVMIsAStoreInst(instruction) ? 1 : LLVMGetNumOperands(instruction);
  for (int i = 0; i < count; i++)
    if (g_hash_table_contains(dependence->values, LLVMGetOperand(instruction, i)))
      return TRUE;
  return FALSE;
}

// Records the values that depend on a branch. Returns whether the branch decides if the loop
// repeats.
static gboolean follow_branch(Dependence *dependence, IrLoop *loop, IrBlock *block) {
  g_autoptr(SimtDivergence) divergence = simt_divergence_new(dependence->graph, block);
  IR_EACH_OF (IrBlock, join, divergence->joins)
    IR_EACH_PHI (phi, join)
      g_hash_table_add(dependence->values, phi);
  IR_EACH_OF (IrBlock, partial, divergence->divergent)
    IR_EACH_INSTRUCTION (store, partial->basic)
      if (LLVMIsAStoreInst(store) && simt_is_private_pointer(LLVMGetOperand(store, 1)))
        dependence->is_in_memory = TRUE;
  return g_ptr_array_find(divergence->loops, loop, NULL);
}

static gboolean may_spin(const IrGraph *graph, IrLoop *loop) {
  g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
  Dependence dependence = {.graph = graph,
                           .loop = loop,
                           .has_barrier = has_barrier_in_every_iteration(loop),
                           .values = values};
  IR_GRAPH_EACH_INSTRUCTION_IN (instruction, graph, loop->header->order, loop->header->end)
    dependence.has_fence |= LLVMIsAFenceInst(instruction) != NULL;
  for (guint before = G_MAXUINT; before != g_hash_table_size(values);) {
    before = g_hash_table_size(values);
    IR_GRAPH_EACH_INSTRUCTION_IN (instruction, graph, loop->header->order, loop->header->end) {
      if (!depends_on_other_threads(&dependence, instruction) ||
          !g_hash_table_add(values, instruction))
        continue;
      if (LLVMIsAStoreInst(instruction))
        dependence.is_in_memory |= simt_is_private_pointer(LLVMGetOperand(instruction, 1));
      if (LLVMIsABranchInst(instruction) &&
          follow_branch(&dependence, loop, ir_graph_at(graph, instruction_order)))
        return TRUE;
    }
  }
  return FALSE;
}

gboolean simt_loop_may_spin(const IrGraph *graph, IrLoop *loop) {
  return may_spin(graph, loop) && !only_retries(graph, loop);
}
