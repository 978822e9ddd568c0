// Makes both sides of `if (a || b) first; else second;` follow the whole condition.
//
// Clang branches to `first` from the test of a, and to either side from the test of b. So only the
// test of b leads to `second`, and a warp, which runs a block's descendants before its siblings,
// would run `second` before `first`. This pass sends every path through one block that then chooses
// the side, so that the sides are siblings and run in source order. Where the order cannot be
// observed, the optimiser removes that block again.
#include "base/ir/graph.h"
#include "device/simt/lower/passes.h"

typedef struct {
  LLVMBasicBlockRef first, second;
} Sides;

// The successors of a conditional branch, if the first is the next block and has other
// predecessors.
static gboolean find_sides(LLVMBasicBlockRef test, Sides *sides) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(test);
  LLVMBasicBlockRef next = LLVMGetNextBasicBlock(test);
  if (!next || !LLVMIsABranchInst(branch) || !LLVMIsConditional(branch))
    return FALSE;
  LLVMBasicBlockRef taken = LLVMGetSuccessor(branch, 0), other = LLVMGetSuccessor(branch, 1);
  *sides = (Sides){.first = next, .second = taken == next ? other : taken};
  return (taken == next) != (other == next) &&
         LLVMGetNextUse(LLVMGetFirstUse(LLVMBasicBlockAsValue(next)));
}

static gboolean has_only_plain_forward_edges(const IrBlock *side) {
  IR_EACH_OF (IrBlock, predecessor, side->predecessors)
    if (predecessor->order >= side->order || predecessor->loop != side->loop ||
        !LLVMIsABranchInst(LLVMGetBasicBlockTerminator(predecessor->basic)))
      return FALSE;
  return !LLVMIsAPHINode(LLVMGetFirstInstruction(side->basic));
}

static gboolean defines_value_for(const IrGraph *graph, const IrBlock *block, const IrBlock *side) {
  IR_EACH_INSTRUCTION (instruction, block->basic)
    IR_EACH_USE (use, instruction) {
      const IrBlock *user = ir_graph_block_of(graph, LLVMGetUser(use));
      if (!user || user->order >= side->order)
        return TRUE;
    }
  return FALSE;
}

// Whether the second side is below a part of the condition in the dominator tree, and uses no value
// from that part.
static gboolean should_join(const IrGraph *graph, Sides sides) {
  const IrBlock *first = ir_graph_find(graph, sides.first),
                *second = ir_graph_find(graph, sides.second);
  if (!first || !second || first->loop != second->loop || !has_only_plain_forward_edges(first) ||
      !has_only_plain_forward_edges(second) || first->dominator == second->dominator ||
      !ir_block_dominates(first->dominator, second->dominator))
    return FALSE;
  for (const IrBlock *part = second->dominator; part != first->dominator; part = part->dominator)
    if (part == first || defines_value_for(graph, part, first))
      return FALSE;
  return TRUE;
}

// Redirects a branch's edges to the sides, and returns whether they led to the first.
static LLVMValueRef redirect(Emitter *emit, LLVMValueRef branch, Sides sides,
                             LLVMBasicBlockRef join) {
  gboolean takes_first = FALSE;
  guint count = 0;
  LLVMBasicBlockRef taken = LLVMGetSuccessor(branch, 0);
  for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
    LLVMBasicBlockRef side = LLVMGetSuccessor(branch, i);
    if (side != sides.first && side != sides.second)
      continue;
    takes_first = side == sides.first;
    count++;
    LLVMSetSuccessor(branch, i, join);
  }
  if (count == 1)
    return emit_integer(emit, 1, takes_first);
  emit_before(emit, branch);
  LLVMValueRef choice = LLVMGetCondition(branch);
  if (taken != sides.first)
    choice = LLVMBuildNot(emit->builder, choice, "");
  if (takes_first == (taken == sides.first)) // Both edges led to the same side.
    choice = emit_integer(emit, 1, takes_first);
  LLVMBuildBr(emit->builder, join);
  LLVMInstructionEraseFromParent(branch);
  return choice;
}

static void join_paths(Emitter *emit, LLVMBasicBlockRef test, Sides sides) {
  g_autoptr(GPtrArray) branches = g_ptr_array_new();
  LLVMBasicBlockRef both[] = {sides.first, sides.second};
  for (gsize i = 0; i < G_N_ELEMENTS(both); i++)
    IR_EACH_USE (use, LLVMBasicBlockAsValue(both[i]))
      if (!g_ptr_array_find(branches, LLVMGetUser(use), NULL))
        g_ptr_array_add(branches, LLVMGetUser(use));
  LLVMBasicBlockRef join = LLVMInsertBasicBlockInContext(emit->context, sides.first, "");
  emit_before(emit, LLVMGetBasicBlockTerminator(test)); // For its source line.
  LLVMPositionBuilderAtEnd(emit->builder, join);
  LLVMValueRef takes_first = LLVMBuildPhi(emit->builder, emit->i1, "");
  LLVMBuildCondBr(emit->builder, takes_first, sides.first, sides.second);
  for (guint i = 0; i < branches->len; i++) {
    LLVMBasicBlockRef from = LLVMGetInstructionParent(branches->pdata[i]);
    LLVMValueRef choice = redirect(emit, branches->pdata[i], sides, join);
    LLVMAddIncoming(takes_first, &choice, &from, 1);
  }
}

static void lower_function(Emitter *emit, LLVMValueRef function) {
  g_autoptr(IrGraph) graph = NULL;
  g_autoptr(GPtrArray) tests = g_ptr_array_new();
  Sides sides;
  IR_EACH_BLOCK (test, function) {
    if (!find_sides(test, &sides))
      continue;
    if (!graph) {
      graph = ir_graph_new(function);
      ir_graph_find_loops(graph);
    }
    if (should_join(graph, sides))
      g_ptr_array_add(tests, test);
  }
  // An earlier join may have taken over a test's edges.
  for (guint i = 0; i < tests->len; i++)
    if (find_sides(tests->pdata[i], &sides))
      join_paths(emit, tests->pdata[i], sides);
}

gboolean lower_conditions(Lowering *lowering) {
  IR_EACH_FUNCTION (function, lowering->emit.module)
    lower_function(&lowering->emit, function);
  return TRUE;
}
