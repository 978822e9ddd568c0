// Most functions of a template library such as CuTe only pass values on, or compute nothing because
// their result is a type. One kernel can reach tens of thousands of them, and each later step would
// pay for every one. This inlines them into each other as soon as they have been generated, in a
// fraction of the time that LLVM's inliner takes.
//
// Nothing is folded or reordered, and no access to other memory than the functions' own variables
// is changed unless it is an unused load. So later passes still see the code as it was written.
#pragma once
#include <llvm-c/Types.h>

// It changes only the functions that have IR_LIBRARY_ATTRIBUTE, and removes those that become
// unused.
void forwarders_inline(LLVMModuleRef module);
