// Adds the debug information that a debugger needs for code compiled with -g.
//
// The interpreter owns the storage of variables at namespace scope, so no object file describes
// them. Instead, each function describes the ones that it uses as its own locals. Device functions
// describe threadIdx, blockIdx, blockDim and gridDim in the same way.
#pragma once
#include "base/ir/store.h"
#include "base/ir/tools.h"

// Takes an unoptimised module from the store. For a kernel, it also makes the local variables stay
// in memory through the passes that follow.
void debug_prepare(const IrTools *tools, IrStore *store, LLVMModuleRef module, gboolean is_kernel);
gboolean debug_is_prepared(LLVMModuleRef module);
// The function's dbg.declare records, as LLVMDbgRecordRefs. The caller frees the array.
GPtrArray *debug_declarations(LLVMValueRef function);
// Describes the local variables again after a CPU engine has moved them from the native stack to
// device memory. Adding address_offset to a device address gives the address in this process.
void debug_follow_locals(LLVMModuleRef module, guint64 address_offset);
