#include "device/program/link/inline_asm.h"

#include "base/ir/emit.h"

// The `memory` attribute has two bits for each kind of location. Inaccessible memory is the second
// kind.
enum { READS_AND_WRITES_INACCESSIBLE_MEMORY = 3 << 2 };

void inline_asm_keep_distinct(LLVMModuleRef module) {
  unsigned memory = ir_attribute_kind("memory");
  EMIT_EACH_INSTRUCTION (call, module) {
    if (!LLVMIsACallInst(call) || !LLVMIsAInlineAsm(LLVMGetCalledValue(call)) ||
        !LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, memory))
      continue;
    size_t length = 0;
    const char *text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &length);
    LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, memory);
    // A statement with no address operand cannot access memory, so loads and stores may still be
    // moved across it.
    if (!memchr(text, '[', length))
      LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                               LLVMCreateEnumAttribute(LLVMGetModuleContext(module), memory,
                                                       READS_AND_WRITES_INACCESSIBLE_MEMORY));
  }
}
