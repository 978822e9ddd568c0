// A session's support for GDB and perf, and the IrTools with which its code is built. For this
// folder only.
#pragma once
#include "offload/session/session.h"

typedef struct {
  IrTools ir;
  gboolean uses_gdb, uses_perf;
} CodeTools;

// Call it before the first program is created. code_tools_clear must follow, even if this fails.
gboolean code_tools_start(Session *session, GError **error);
// Gives the tools to a new executor and device program.
void code_tools_attach(Session *session);
// Does nothing if code_tools_start was never called.
void code_tools_clear(CodeTools *tools);
