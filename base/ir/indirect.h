// Variables whose address is not a constant, as a __managed__ one's is not: a reset moves it.
#pragma once
#include "base/ir/ir.h"

// Where such a variable is now. Whoever has its storage owns this too.
typedef struct {
  void *address;
  GSList *followers;  // The host's words that initial values pointed into it. Atomic.
  gboolean is_pinned; // What cannot follow has the address, so it is best left where it is.
} IrPlace;

void ir_place_free(IrPlace *place);
// The word has to stay readable for as long as the place may move. For one thread at a time.
void ir_place_add_follower(IrPlace *place, void *word);
// Gives a variable of this size its address, and moves those followers that still point into it.
void ir_place_move(IrPlace *place, void *address, gsize size);

// Builds the instructions that find the address.
typedef LLVMValueRef (*IrFindAddress)(LLVMBuilderRef builder, void *data);
// Makes each instruction that uses the variable find its address first. Returns FALSE if a use is
// left, as in another variable's initial value.
gboolean ir_make_indirect(LLVMValueRef variable, IrFindAddress find, void *data);
