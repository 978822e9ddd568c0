// Prints a kernel's code with its source lines as comments. Each function takes a module of
// DEVICE_VIEW_LINES, which it changes, and returns text that the caller frees.
#pragma once
#include "offload/session/session.h"

#include "base/ir/ir.h"

char *annotate_ir(Session *session, LLVMModuleRef module, GError **error);
char *annotate_ptx(Session *session, LLVMModuleRef module, GError **error);
char *annotate_sass(Session *session, LLVMModuleRef module, GError **error);
