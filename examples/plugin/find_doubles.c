// A pass plugin that prints the lines where device code computes in double precision. On most GPUs
// double is many times slower than float, and a constant such as 0.5 makes an expression double.
//
//   cc -shared -fPIC find_doubles.c -I$(llvm-config-22 --includedir) -ltandem -o find_doubles.so
//   tandem --plugin find_doubles.so
#include <llvm-c/Core.h>
#include <stdio.h>
#include <tandem/plugin.h>

static bool computes_a_double(LLVMValueRef instruction) {
  return (LLVMIsABinaryOperator(instruction) || LLVMIsACallInst(instruction)) &&
         LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMDoubleTypeKind;
}

static void search(LLVMBasicBlockRef block, FILE *out) {
  unsigned last_line = 0;
  for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;
       instruction = LLVMGetNextInstruction(instruction)) {
    unsigned line = LLVMGetDebugLocLine(instruction), length = 0;
    if (!computes_a_double(instruction) || line == 0 || line == last_line)
      continue;
    const char *file = LLVMGetDebugLocFilename(instruction, &length);
    fprintf(out, "%.*s:%u: double precision\n", (int)length, file, line);
    last_line = line;
  }
}

static const char *find_doubles(LLVMModuleRef module, void *out) {
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
       function = LLVMGetNextFunction(function))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
      search(block, out);
  return NULL;
}

// Tandem removes the extension before it unloads the library, so the plugin needs no clean-up.
const char *tandem_plugin_start(TandemPlugin plugin) {
  TandemExtension id = tandem_extension_add(plugin, TANDEM_SIDE_DEVICE,
                                            TANDEM_POINT_AFTER_OPTIMIZATION, find_doubles, stderr);
  return id ? NULL : "cannot add the pass";
}
