// An object file such as nvcc makes: host code, the device code's fatbin, and a constructor that
// registers the fatbin with libcudart and then initialises the variables.
#pragma once
#include "base/ir/tools.h"
#include "device/program/program.h"
#include "offload/compiler/compiled_cell.h"

typedef struct {
  const CompiledCell *host; // The host code of one cell that has all the definitions.
  DeviceProgram *program;
  LLVMModuleRef device; // What the fatbin was generated from.
  GBytes *fatbin;
  const IrTools *tools;
  int level;
} ObjectParts;

// object.c
GBytes *object_build(const ObjectParts *parts, GError **error);

// registration.c: builds the calls of libcudart at the builder's place, in the constructor.
gboolean object_register(const ObjectParts *parts, LLVMModuleRef module, LLVMBuilderRef builder,
                         GError **error);
// Has a function called when the program ends or the library is closed.
void object_call_at_exit(LLVMModuleRef module, LLVMBuilderRef builder, LLVMValueRef function,
                         LLVMValueRef argument);
