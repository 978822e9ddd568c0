// Code is generated only when it is about to run. Until then GDB would move a breakpoint on one of
// its lines to the next line that has code, and stop there. So under -g each function is announced
// as soon as it is defined, as an outline: its lines and variables, on code that never runs.
#pragma once
#include "base/ir/store.h"
#include "base/ir/tools.h"

typedef struct Outlines Outlines;

Outlines *outlines_new(void);
void outlines_free(Outlines *outlines);
// For a module that the store has just taken. It does nothing unless the tools have outlines.
void outlines_add(const IrTools *tools, IrStore *store, LLVMModuleRef module, gboolean is_device);
