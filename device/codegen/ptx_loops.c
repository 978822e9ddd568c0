// Marks loops for unrolling, and inverts their exit tests for ptxas.
#include "device/codegen/ptx_loops.h"

#include "base/ir/emit.h"
#include "base/ir/graph.h"

// The size of a thread's 255 registers.
#define REGISTER_BYTES 1020

enum { STRIDED_UNROLLING = 4, LONGEST_STRIDED_LOOP = 50, DIVISION_LENGTH = 30 };

static gboolean holds_array(LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
    for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
      if (holds_array(LLVMStructGetTypeAtIndex(type, i)))
        return TRUE;
  return LLVMGetTypeKind(type) == LLVMArrayTypeKind;
}

gboolean ptx_has_local_arrays(LLVMModuleRef module) {
  IR_EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function))
      IR_EACH_INSTRUCTION (instruction, LLVMGetEntryBasicBlock(function))
        if (LLVMIsAAllocaInst(instruction) && holds_array(LLVMGetAllocatedType(instruction)))
          return TRUE;
  return FALSE;
}

// The state of a search for the values that one array's indices depend on.
typedef struct {
  const IrGraph *graph;
  GHashTable *seen;
  GPtrArray *latches; // The latch branches of the loops that must be unrolled.
} Search;

// Whether unrolling loops can make the value a constant, or a constant offset into the array.
static gboolean trace(Search *search, LLVMValueRef value) {
  if (LLVMIsAConstant(value) || LLVMIsAAllocaInst(value) || !g_hash_table_add(search->seen, value))
    return TRUE;
  if (!LLVMIsABinaryOperator(value) && !LLVMIsACastInst(value) && !LLVMIsAPHINode(value) &&
      !LLVMIsAGetElementPtrInst(value) && !LLVMIsASelectInst(value) && !LLVMIsAICmpInst(value))
    return FALSE;
  for (unsigned i = 0; LLVMIsAPHINode(value) && i < LLVMCountIncoming(value); i++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(value, i);
    int edge = ir_graph_back_edge(search->graph, from);
    LLVMValueRef latch = LLVMGetBasicBlockTerminator(from);
    if (edge >= 0 && LLVMGetSuccessor(latch, edge) == LLVMGetInstructionParent(value))
      g_ptr_array_add(search->latches, latch);
  }
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (!trace(search, LLVMGetOperand(value, i)))
      return FALSE;
  return TRUE;
}

static gboolean trace_addresses(Search *search, LLVMValueRef pointer, GHashTable *followed) {
  IR_EACH_USE (use, pointer) {
    LLVMValueRef user = LLVMGetUser(use);
    if ((LLVMIsAGetElementPtrInst(user) || LLVMIsAPHINode(user)) &&
        g_hash_table_add(followed, user) &&
        !(trace(search, user) && trace_addresses(search, user, followed)))
      return FALSE;
  }
  return TRUE;
}

gboolean ptx_has_unroll_pragma(LLVMValueRef latch) {
  LLVMValueRef loop = LLVMGetMetadata(latch, ir_metadata_kind(latch, "llvm.loop"));
  for (int i = 1; loop && i < LLVMGetNumOperands(loop); i++) {
    LLVMValueRef hint = LLVMGetOperand(loop, i);
    unsigned length = 0;
    const char *name = LLVMGetNumOperands(hint) > 0 && LLVMGetOperand(hint, 0)
                           ? LLVMGetMDString(LLVMGetOperand(hint, 0), &length)
                           : NULL;
    if (name && g_strstr_len(name, length, "llvm.loop.unroll."))
      return TRUE;
  }
  return FALSE;
}

static void ask_to_unroll(Emitter *emit, LLVMValueRef latch) {
  if (!ptx_has_unroll_pragma(latch))
    emit_loop_hint(emit, latch, "llvm.loop.unroll.full");
}

static void unroll_for(Emitter *emit, LLVMValueRef array, const IrGraph *graph) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL),
                        followed = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) latches = g_ptr_array_new();
  guint64 size = emit_size_of(emit, LLVMGetAllocatedType(array));
  if (size <= REGISTER_BYTES &&
      trace_addresses(&(Search){.graph = graph, .seen = seen, .latches = latches}, array, followed))
    for (guint i = 0; i < latches->len; i++)
      ask_to_unroll(emit, latches->pdata[i]);
}

void ptx_unroll_for_registers(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  IR_EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    g_autoptr(IrGraph) graph = ir_graph_new(function);
    IR_EACH_INSTRUCTION (instruction, LLVMGetEntryBasicBlock(function))
      if (LLVMIsAAllocaInst(instruction))
        unroll_for(&emit, instruction, graph);
  }
}

static gboolean has_variable_step(const IrGraph *graph, const IrLoop *loop) {
  LLVMValueRef latch = LLVMGetBasicBlockTerminator(loop->latch->basic);
  LLVMValueRef test =
      LLVMIsABranchInst(latch) && LLVMIsConditional(latch) ? LLVMGetCondition(latch) : NULL;
  if (!test || !LLVMIsAICmpInst(test) || LLVMGetICmpPredicate(test) < LLVMIntSGT ||
      ir_loop_defines(graph, loop, LLVMGetOperand(test, 1)))
    return FALSE;
  LLVMValueRef next = LLVMGetOperand(test, 0);
  if (LLVMGetInstructionOpcode(next) != LLVMAdd || !LLVMGetNSW(next))
    return FALSE;
  for (unsigned side = 0; side < 2; side++) {
    LLVMValueRef counter = LLVMGetOperand(next, side), step = LLVMGetOperand(next, 1 - side);
    if (LLVMIsAPHINode(counter) && LLVMGetInstructionParent(counter) == loop->header->basic &&
        !LLVMIsConstant(step) && !ir_loop_defines(graph, loop, step))
      return TRUE;
  }
  return FALSE;
}

static gboolean has_effects_beyond_stores(LLVMValueRef instruction) {
  if (ir_address_operand(instruction) >= 0)
    return LLVMGetVolatile(instruction) || LLVMIsAAtomicCmpXchgInst(instruction) ||
           LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic;
  return LLVMIsAFenceInst(instruction) ||
         (LLVMIsACallInst(instruction) && !ir_is_pure_call(instruction));
}

// ptxas expands a division.
static guint length_of(LLVMValueRef instruction) {
  return ir_is_division(instruction) ? DIVISION_LENGTH : 1;
}

// Whether the loop is short, has no inner loop, and is left only at its latch.
static gboolean is_simple(const IrGraph *graph, const IrLoop *loop) {
  guint length = 0;
  for (guint i = loop->header->order; i <= loop->latch->order; i++) {
    const IrBlock *block = ir_graph_at(graph, i);
    if (block->loop != loop)
      return FALSE;
    IR_EACH_OF (IrBlock, next, block->successors)
      if (block != loop->latch && next->loop != loop)
        return FALSE;
    IR_EACH_INSTRUCTION (instruction, block->basic)
      if ((length += length_of(instruction)) > LONGEST_STRIDED_LOOP ||
          has_effects_beyond_stores(instruction))
        return FALSE;
  }
  return TRUE;
}

gboolean ptx_unroll_strided_loops(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  gboolean has_marked = FALSE;
  IR_EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    g_autoptr(IrGraph) graph = ir_graph_new(function);
    ir_graph_find_loops(graph);
    IR_EACH_OF (IrLoop, loop, graph->loops) {
      LLVMValueRef latch = LLVMGetBasicBlockTerminator(loop->latch->basic);
      if (graph->is_irreducible || ptx_has_unroll_pragma(latch) ||
          !has_variable_step(graph, loop) || !is_simple(graph, loop))
        continue;
      emit_unroll_finite(&emit, latch, STRIDED_UNROLLING);
      has_marked = TRUE;
    }
  }
  return has_marked;
}

static const LLVMIntPredicate opposites[] = {
    [LLVMIntEQ] = LLVMIntNE,   [LLVMIntNE] = LLVMIntEQ,   [LLVMIntUGT] = LLVMIntULE,
    [LLVMIntULE] = LLVMIntUGT, [LLVMIntUGE] = LLVMIntULT, [LLVMIntULT] = LLVMIntUGE,
    [LLVMIntSGT] = LLVMIntSLE, [LLVMIntSLE] = LLVMIntSGT, [LLVMIntSGE] = LLVMIntSLT,
    [LLVMIntSLT] = LLVMIntSGE,
};

static void invert_branch(Emitter *emit, LLVMValueRef branch) {
  LLVMValueRef test = LLVMGetCondition(branch);
  if (!LLVMIsAICmpInst(test) || LLVMGetNextUse(LLVMGetFirstUse(test)))
    return;
  emit_before(emit, test);
  LLVMSetCondition(branch, emit_icmp(emit, opposites[LLVMGetICmpPredicate(test)],
                                     LLVMGetOperand(test, 0), LLVMGetOperand(test, 1)));
  LLVMInstructionEraseFromParent(test);
  LLVMBasicBlockRef exit = LLVMGetSuccessor(branch, 0);
  LLVMSetSuccessor(branch, 0, LLVMGetSuccessor(branch, 1));
  LLVMSetSuccessor(branch, 1, exit);
}

void ptx_invert_loop_tests(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  IR_EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    g_autoptr(IrGraph) graph = ir_graph_new(function);
    IR_EACH_BLOCK (block, function) {
      LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
      if (LLVMIsABranchInst(branch) && LLVMIsConditional(branch) &&
          ir_graph_back_edge(graph, block) == 1)
        invert_branch(&emit, branch);
    }
  }
}
