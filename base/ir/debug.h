// Makes code fit for a debugger, under -g.
//
// A variable outside functions has storage that the interpreter owns, which no object file
// describes. So each function shows those that it uses as locals of its own, and a kernel's
// functions show threadIdx and its kin in the same way.
#pragma once
#include "base/ir/store.h"
#include "base/ir/tools.h"

// For an unoptimised module from the store. A kernel's variables are also kept in memory, whatever
// passes follow.
void debug_prepare(const IrTools *tools, IrStore *store, LLVMModuleRef module, gboolean is_kernel);
gboolean debug_is_prepared(LLVMModuleRef module);
// The LLVMDbgRecordRefs that say where the function's variables are.
GPtrArray *debug_declarations(LLVMValueRef function);
// Describes the variables again after an engine has moved them off the native stack, to device
// memory, whose bytes lie at this offset from their addresses.
void debug_follow_locals(LLVMModuleRef module, guint64 address_offset);
