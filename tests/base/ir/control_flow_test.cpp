// The control-flow graph, and the emitter's helpers for branches and loops.
#include <glib.h>
#include <gtest/gtest.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Error.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>
#include <string>

extern "C" {
#include "base/ir/emit.h"
#include "base/ir/graph.h"
}

namespace {

class ControlFlow : public testing::Test {
protected:
  void TearDown() override { LLVMContextDispose(context); }

  // Parses the body of `i32 @f(i1 %c)`, and returns the function.
  LLVMValueRef parse(const std::string &body) {
    std::string text = "define i32 @f(i1 %c) {\n" + body + "}\n";
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(text.data(), text.size(), "");
    char *message = nullptr;
    if (LLVMParseIRInContext2(context, buffer, &module, &message))
      g_error("%s", message);
    LLVMDisposeMemoryBuffer(buffer);
    return LLVMGetFirstFunction(module);
  }

  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = nullptr;
};

std::string name_of(const IrBlock *block) { return LLVMGetBasicBlockName(block->basic); }

TEST_F(ControlFlow, ABackwardJumpWithoutACycleIsNoLoop) {
  EXPECT_FALSE(ir_has_loop(parse("entry: br label %late\n"
                                 "early: ret i32 0\n"
                                 "late: br label %early\n")));
}

TEST_F(ControlFlow, AnUnreachableCycleIsNoLoop) {
  LLVMValueRef function = parse("entry: ret i32 0\n"
                                "dead: br label %dead\n");
  EXPECT_FALSE(ir_has_loop(function));
  g_autoptr(IrGraph) graph = ir_graph_new(function);
  EXPECT_EQ(ir_graph_back_edge(graph, LLVMGetLastBasicBlock(function)), -1);
}

TEST_F(ControlFlow, AnIrreducibleCycleHasABackEdgeButCannotBeNested) {
  LLVMValueRef function = parse("entry: br i1 %c, label %a, label %b\n"
                                "a: br label %b\n"
                                "b: br label %a\n");
  EXPECT_TRUE(ir_has_loop(function));
  g_autoptr(IrGraph) graph = ir_graph_new(function);
  EXPECT_FALSE(ir_graph_nest(graph));
  EXPECT_TRUE(graph->is_irreducible);
}

TEST_F(ControlFlow, NestingMakesEachLoopContiguous) {
  g_autoptr(IrGraph) graph = ir_graph_new(parse("entry: br label %outer\n"
                                                "outer: br i1 %c, label %exit, label %before\n"
                                                "exit: ret i32 0\n"
                                                "before: br label %inner\n"
                                                "inner: br i1 %c, label %latch, label %inner\n"
                                                "latch: br label %outer\n"));
  ASSERT_TRUE(ir_graph_nest(graph));
  std::string order;
  for (guint i = 0; i < graph->blocks->len; i++)
    order += name_of(ir_graph_at(graph, i)) + " ";
  ASSERT_EQ(order, "entry outer before inner latch exit ");
  const IrBlock *inner = ir_graph_at(graph, 3);
  EXPECT_EQ(ir_graph_back_edge(graph, inner->basic), 1);
  EXPECT_EQ(name_of(inner->loop->parent->latch), "latch");
  EXPECT_EQ(inner->loop->parent->header->end, 5U);
}

TEST_F(ControlFlow, BranchesAndLoopsCanBeEmittedInsideABlockThatHasPhis) {
  LLVMValueRef function = parse("entry: br label %loop\n"
                                "loop: %i = phi i32 [0, %entry], [%next, %loop]\n"
                                "  %next = add i32 %i, 1\n"
                                "  br i1 %c, label %loop, label %exit\n"
                                "exit: %last = phi i32 [%i, %loop]\n"
                                "  ret i32 %last\n");
  LLVMValueRef phi =
      LLVMGetFirstInstruction(LLVMGetNextBasicBlock(LLVMGetEntryBasicBlock(function)));
  LLVMValueRef sum = LLVMGetNextInstruction(phi), condition = LLVMGetParam(function, 0);
  g_auto(Emitter) emit = emitter_new(module);
  LLVMBasicBlockRef rest = emit_split_before(&emit, sum), header = emit_loop(&emit);
  EmitIf choice = emit_if(&emit, condition);
  LLVMValueRef doubled = emit_op_n(&emit, LLVMMul, phi, 2);
  emit_else(&emit, &choice);
  emit_end_if(&emit, &choice);
  LLVMSetOperand(sum, 0, emit_merge(&emit, &choice, doubled, phi));
  emit_end_loop(&emit, header, condition);
  emit_fall_into(&emit, rest);

  ASSERT_FALSE(LLVMVerifyFunction(function, LLVMPrintMessageAction));
  g_autoptr(IrGraph) graph = ir_graph_new(function);
  ir_graph_find_loops(graph);
  EXPECT_EQ(graph->loops->len, 2U);
}

} // namespace
