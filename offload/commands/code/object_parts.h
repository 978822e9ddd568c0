// The inputs from which %export builds an object file. They belong to the caller.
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
