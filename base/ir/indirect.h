// Support for variables whose address can change. A __managed__ variable, for example, moves when
// its context is reset.
#pragma once
#include "base/ir/ir.h"

// The current address of such a variable. The owner of the variable's storage owns this too.
typedef struct {
  void *address;
  // The addresses of host pointers that were initialised to point into the variable. The list head
  // is accessed atomically.
  GSList *followers;
  // The address has been stored where it cannot be updated, so the variable should not move if that
  // can be avoided.
  gboolean is_pinned;
} IrPlace;

void ir_place_free(IrPlace *place);
// Registers a pointer that ir_place_move must update. The pointer has to stay accessible for as
// long as the variable may move. Only one thread may call this at a time.
void ir_place_add_follower(IrPlace *place, void *word);
// Sets the address of a variable of this size, and updates the registered pointers that still point
// into the variable.
void ir_place_move(IrPlace *place, void *address, gsize size);

// Builds instructions that compute the variable's current address.
typedef LLVMValueRef (*IrFindAddress)(LLVMBuilderRef builder, void *data);
// Makes each instruction that uses the variable compute its address at run time. Returns FALSE if a
// use remains, for example in another variable's initialiser.
gboolean ir_make_indirect(LLVMValueRef variable, IrFindAddress find, void *data);
