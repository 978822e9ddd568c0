// A kernel's code with its source lines in it as comments. Each takes a module of
// DEVICE_VIEW_LINES, and changes it.
#pragma once
#include "offload/session/interpreter.h"

#include "base/ir/ir.h"

char *annotate_ir(TandemInterpreter *self, LLVMModuleRef module, GError **error);
char *annotate_ptx(TandemInterpreter *self, LLVMModuleRef module, GError **error);
char *annotate_sass(TandemInterpreter *self, LLVMModuleRef module, GError **error);
