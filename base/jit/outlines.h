// Code is generated only when it is about to run. Until then GDB would move a breakpoint on one of
// its lines to the next line that has code, and stop there. So under -g each function is announced
// as soon as it is defined, as an outline: a placeholder function that has the same lines and
// variables in its debug information, and never runs.
#pragma once
#include "base/ir/store.h"
#include "base/ir/tools.h"

typedef struct Outlines Outlines;

Outlines *outlines_new(void);
void outlines_free(Outlines *outlines);
// Announces outlines for a module that the store has just taken. Does nothing if tools->outlines is
// NULL.
void outlines_add(const IrTools *tools, IrStore *store, LLVMModuleRef module, gboolean is_device);
