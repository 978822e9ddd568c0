// Emits the calls that register an exported fatbin with libcudart, along with the host addresses of
// its kernels and variables.
#pragma once
#include "offload/commands/code/object_parts.h"

// The builder must be positioned in the object's constructor.
gboolean registration_emit(const ObjectParts *parts, LLVMModuleRef module, LLVMBuilderRef builder,
                           GError **error);
// Emits a call of __cxa_atexit, so that the function runs when the program ends or the library is
// closed.
void registration_emit_at_exit(LLVMModuleRef module, LLVMBuilderRef builder, LLVMValueRef function,
                               LLVMValueRef argument);
