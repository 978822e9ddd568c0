// Puts the addresses of variables' storage into a linked module. Each module that defined a
// variable for itself would have a private copy of it.
#pragma once
#include "base/ir/constant.h"

// Moves the variables that need storage out of the constant address space, which only a module's
// own definitions can be in. Comes before any optimisation.
void patch_prepare(LLVMModuleRef module);

// Replaces each variable that has external linkage by its address. A constant that is only read
// stays, with internal linkage, so that it can be folded. May come after optimisation.
gboolean patch_addresses(LLVMModuleRef module, IrAddressOf address_of, void *data, GError **error);
