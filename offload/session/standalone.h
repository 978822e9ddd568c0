// Compiles text as a translation unit of its own, in new compilers that have a session's options
// and none of its cells.
#pragma once
#include "offload/compiler/compiled_cell.h"
#include "offload/session/session.h"

typedef struct Standalone Standalone;

Standalone *standalone_new(Session *session, GError **error);
void standalone_free(Standalone *standalone);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Standalone, standalone_free)
// Sets each side's code, which the caller frees. On failure the error's message is the diagnostics,
// and other text may be tried. Ctrl-C in the session makes it fail, and stays pending there.
gboolean standalone_compile(Standalone *standalone, const char *name, const char *text,
                            CompiledCell *code[SIDES], GError **error);
