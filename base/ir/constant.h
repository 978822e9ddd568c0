// Lays a variable's initialiser out as bytes. The interpreter owns every variable's storage, on
// both sides, so that a variable outlives the code that is built and rebuilt around it.
#pragma once
#include "base/ir/ir.h"

// Gives the address of a function or variable that an initialiser points to.
typedef gboolean (*IrAddressOf)(LLVMValueRef global, guint64 *address, void *data, GError **error);

// What a constant expression starts from, under its casts and offsets.
LLVMValueRef ir_constant_base(LLVMValueRef constant);

gsize ir_variable_size(LLVMValueRef variable);
gsize ir_variable_alignment(LLVMValueRef variable);
// Whether the initialiser is all zeros or undefined, so that zeroed storage needs no writing.
gboolean ir_variable_is_zero(LLVMValueRef variable);
// Tells of each pointer in the initialiser: what it points into, and where it is.
typedef void (*IrVisitPointer)(LLVMValueRef global, gsize offset, void *data);
void ir_variable_each_pointer(LLVMValueRef variable, IrVisitPointer visit, void *data);
// Writes the initialiser over ir_variable_size() zeroed bytes.
gboolean ir_variable_write(LLVMValueRef variable, void *bytes, IrAddressOf address_of, void *data,
                           GError **error);
