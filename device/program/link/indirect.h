// Replaces function pointers by ids, and calls through them by switches. link.h says why.
#pragma once
#include "device/program/link/link.h"

// A function type spelled by its structure, since each cell's module has its own named types.
char *indirect_type_key(LLVMTypeRef type);
// The type keys of the function's calls through pointers.
GPtrArray *indirect_call_types(LLVMValueRef function);

// Lowers the plan's module. A pointer to no function of the call's type traps.
gboolean indirect_lower(Linker *linker, const LinkPlan *plan, LLVMModuleRef module, GError **error);
