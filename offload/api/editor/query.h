// Asks a copy of a compiler about a place in a cell that is being edited.
#pragma once
#include "offload/compiler/names.h"
#include "offload/session/interpreter.h"

typedef struct {
  GVariant *reply; // The names point into it.
  GArray *all;     // Of QueryName.
} QueryNames;

// The word is from start to cursor. code must have no commands in it. NULL if the compiler did not
// answer.
QueryNames *query_names(TandemInterpreter *self, const char *code, gsize start, gsize cursor,
                        CompilerGoal goal);
void query_names_free(QueryNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueryNames, query_names_free)
