// The device compiler gives this string attribute to each inline function of a library, which is a
// header that is precompiled or is the system's. It generates such a function for only the first
// cell that needs it, so a store must keep that definition.
#pragma once
#include <llvm-c/Core.h>
#include <stdbool.h>

#define IR_LIBRARY_ATTRIBUTE "tandem-library"

static inline bool ir_is_librarys(LLVMValueRef global) {
  return LLVMIsAFunction(global) &&
         LLVMGetStringAttributeAtIndex(global, LLVMAttributeFunctionIndex, IR_LIBRARY_ATTRIBUTE,
                                       sizeof IR_LIBRARY_ATTRIBUTE - 1);
}
