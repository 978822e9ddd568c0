#include "device/program/link/inline_asm.h"

#include "base/ir/emit.h"

// The `memory` attribute has two bits for each kind of location, and this is the second kind.
enum { READS_AND_WRITES_INACCESSIBLE_MEMORY = 3 << 2 };

void inline_asm_keep_distinct(LLVMModuleRef module) {
  unsigned memory = LLVMGetEnumAttributeKindForName("memory", strlen("memory"));
  EMIT_EACH_INSTRUCTION (call, module) {
    if (!LLVMIsACallInst(call) || !LLVMIsAInlineAsm(LLVMGetCalledValue(call)) ||
        !LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, memory))
      continue;
    size_t length = 0;
    const char *text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &length);
    LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, memory);
    // With no address in it, a statement need not get in the way of loads and stores.
    if (!memchr(text, '[', length))
      LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                               LLVMCreateEnumAttribute(LLVMGetModuleContext(module), memory,
                                                       READS_AND_WRITES_INACCESSIBLE_MEMORY));
  }
}
