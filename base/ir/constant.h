// Converts a variable's initialiser to bytes. The interpreter owns the storage of every host and
// device variable, so that a variable keeps its value when the code that uses it is rebuilt.
#pragma once
#include "base/ir/ir.h"

// Gives the address of a function or variable that an initialiser points to.
typedef gboolean (*IrAddressOf)(LLVMValueRef global, guint64 *address, void *data, GError **error);

// The value that a constant expression is based on, without its casts and offsets.
LLVMValueRef ir_constant_base(LLVMValueRef constant);

gsize ir_variable_size(LLVMValueRef variable);
gsize ir_variable_alignment(LLVMValueRef variable);
// Whether the initialiser is all zeros or undefined, so that zeroed storage needs no writing.
gboolean ir_variable_is_zero(LLVMValueRef variable);
// Called for each pointer in an initialiser, with the global that the pointer points into and the
// pointer's own offset in the variable.
typedef void (*IrVisitPointer)(LLVMValueRef global, gsize offset, void *data);
void ir_variable_each_pointer(LLVMValueRef variable, IrVisitPointer visit, void *data);
// Writes the initialiser to `bytes`, which must be ir_variable_size() bytes of zeros.
gboolean ir_variable_write(LLVMValueRef variable, void *bytes, IrAddressOf address_of, void *data,
                           GError **error);
