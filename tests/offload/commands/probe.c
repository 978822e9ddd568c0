// A plugin whose passes show in what code computes, and that tells a test what happens to it.
#include "probe.h"

#include <stdlib.h>
#include <string.h>

Probe probe;

static void note(const char *event) {
  if (probe.note)
    probe.note(event);
}

void probe_count(void) { probe.calls++; }

static bool is_named(LLVMValueRef function, const char *word) {
  size_t length = 0;
  return !LLVMIsDeclaration(function) && strstr(LLVMGetValueName2(function, &length), word);
}

static void replace_in(LLVMValueRef instruction, const unsigned *numbers) {
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    if (LLVMIsAConstantInt(operand) && LLVMConstIntGetZExtValue(operand) == numbers[0])
      LLVMSetOperand(instruction, i, LLVMConstInt(LLVMTypeOf(operand), numbers[1], false));
  }
}

static const char *replace(LLVMModuleRef module, void *numbers) {
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
       function = LLVMGetNextFunction(function))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
      for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;
           instruction = LLVMGetNextInstruction(instruction))
        replace_in(instruction, numbers);
  return NULL;
}

static void count_calls(LLVMModuleRef module, LLVMValueRef function) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
  LLVMBuildCall2(builder, type, LLVMAddFunction(module, "probe_count", type), NULL, 0, "");
  LLVMDisposeBuilder(builder);
}

void *operator_new(size_t size) __asm__("_Znwm");

static const char *obey_names(LLVMModuleRef module, void *data) {
  (void)data;
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
       function = LLVMGetNextFunction(function)) {
    if (is_named(function, "refused"))
      return "it has a refused name";
    if (is_named(function, "greedy") && LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv)
      return operator_new(SIZE_MAX / 2);
    if (is_named(function, "counted"))
      count_calls(module, function);
    if (is_named(function, "damaged"))
      LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(LLVMGetLastBasicBlock(function)));
    if (is_named(function, "renamed"))
      LLVMSetValueName2(function, "other", strlen("other"));
  }
  return NULL;
}

const char *tandem_plugin_start(TandemPlugin plugin) {
  static unsigned steps[][2] = {{1000, 2000}, {2000, 3000}, {1000, 5000}, {5000, 6000}};
  probe.plugin = plugin;
  for (unsigned i = 0; i < 4; i++)
    probe.ids[i] = tandem_extension_add(plugin, i / 2, i % 2, replace, steps[i]);
  tandem_extension_add(plugin, TANDEM_SIDE_HOST, TANDEM_POINT_PIPELINE_START, obey_names, NULL);
  tandem_extension_add(plugin, TANDEM_SIDE_DEVICE, TANDEM_POINT_PIPELINE_START, obey_names, NULL);
  return getenv("PROBE_REFUSES");
}

void tandem_plugin_stop(TandemPlugin plugin) {
  note(plugin == probe.plugin && tandem_extension_remove(probe.ids[0]) ? "stopped too soon"
                                                                       : "stopped");
}

// As a C++ plugin's static registration object would, whenever the library goes.
__attribute__((destructor)) static void clean_up(void) {
  note(tandem_extension_remove(probe.ids[1]) ? "closed too soon" : "closed");
}
