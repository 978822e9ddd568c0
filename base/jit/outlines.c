#include "base/jit/outlines.h"

#include "base/ir/debug.h"
#include "base/ir/lines.h"
#include "base/jit/native.h"
#include <llvm-c/DebugInfo.h>

struct Outlines {
  NativeJit *jit;
  GPtrArray *codes;
};

Outlines *outlines_new(void) {
  Outlines *outlines = g_new(Outlines, 1);
  *outlines = (Outlines){.jit = native_jit_new(),
                         .codes = g_ptr_array_new_with_free_func((GDestroyNotify)native_code_free)};
  return outlines;
}

void outlines_free(Outlines *outlines) {
  g_ptr_array_unref(outlines->codes);
  native_jit_free(outlines->jit);
  g_free(outlines);
}

static void add_lines(LLVMBuilderRef builder, LLVMValueRef function, LLVMTypeRef type) {
  LLVMValueRef nothing = LLVMGetInlineAsm(type, "nop", strlen("nop"), "", 0, TRUE, FALSE,
                                          LLVMInlineAsmDialectATT, FALSE);
  IR_EACH_BLOCK (block, function)
    IR_EACH_INSTRUCTION (instruction, block) {
      LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
      if (!location || location == LLVMGetCurrentDebugLocation2(builder))
        continue;
      LLVMSetCurrentDebugLocation2(builder, location);
      LLVMBuildCall2(builder, type, nothing, NULL, 0, "");
    }
}

// GDB parses a breakpoint's condition at each location, so the outline must have the variables too.
static void add_variables(LLVMModuleRef module, LLVMValueRef function, LLVMValueRef slot) {
  LLVMDIBuilderRef describer = LLVMCreateDIBuilder(module);
  g_autoptr(GPtrArray) records = debug_declarations(function);
  for (guint i = 0; i < records->len; i++)
    LLVMDIBuilderInsertDeclareRecordBefore(
        describer, slot, LLVMDbgVariableRecordGetVariable(records->pdata[i]),
        LLVMDIBuilderCreateExpression(describer, NULL, 0),
        LLVMDbgRecordGetDebugLoc(records->pdata[i]), LLVMGetNextInstruction(slot));
  LLVMDisposeDIBuilder(describer);
}

static void outline(LLVMModuleRef module, LLVMValueRef function) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, FALSE);
  LLVMValueRef copy = LLVMAddFunction(module, "outline", type);
  LLVMSetSubprogram(copy, LLVMGetSubprogram(function));
  LLVMSetSubprogram(function, NULL);
  g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, copy, ""));
  LLVMValueRef slot = LLVMBuildAlloca(builder, LLVMInt8TypeInContext(context), "");
  add_lines(builder, function, type);
  LLVMBuildRetVoid(builder);
  add_variables(module, function, slot);
}

static void remove_globals(GPtrArray *globals) {
  for (guint i = 0; i < globals->len; i++)
    LLVMReplaceAllUsesWith(globals->pdata[i], LLVMGetPoison(LLVMTypeOf(globals->pdata[i])));
  for (guint i = 0; i < globals->len; i++)
    (LLVMIsAFunction(globals->pdata[i]) ? LLVMDeleteFunction : LLVMDeleteGlobal)(globals->pdata[i]);
}

void outlines_add(const IrTools *tools, IrStore *store, LLVMModuleRef module, gboolean is_device) {
  if (!tools->outlines)
    return;
  g_auto(LLVMModuleRef) copy = LLVMCloneModule(module);
  debug_prepare(tools, store, copy, is_device);
  g_autoptr(GPtrArray) globals = ir_globals(copy);
  gboolean has_any = FALSE;
  for (guint i = 0; i < globals->len; i++) {
    LLVMValueRef function = LLVMIsAFunction(globals->pdata[i]);
    if (function && !LLVMIsDeclaration(function) &&
        lines_is_users(tools, LLVMGetSubprogram(function))) {
      outline(copy, function);
      has_any = TRUE;
    }
  }
  if (!has_any)
    return;
  remove_globals(globals);
  LLVMSetModuleInlineAsm2(copy, "", 0);
  LLVMTargetDataRef layout =
      LLVMCreateTargetDataLayout(native_jit_machine(tools->outlines->jit, 0));
  LLVMSetModuleDataLayout(copy, layout);
  LLVMDisposeTargetData(layout);
  LLVMSetTarget(copy, "x86_64-pc-linux-gnu");
  // A failure is ignored: the cell still works, and GDB finds its breakpoints once its code is
  // generated.
  NativeCode *code = native_jit_load(tools->outlines->jit, copy, 0, NULL, NULL, NULL);
  if (code)
    g_ptr_array_add(tools->outlines->codes, code);
}
