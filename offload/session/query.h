// Asks a fork of a compiler about a position in a cell that is being edited. The session is
// unchanged.
#pragma once
#include "offload/compiler/payloads.h"
#include "offload/session/session.h"

typedef struct {
  GVariant *reply; // The names point into it.
  GArray *all;     // Of QueryName.
} QueryNames;

// Finds names for the word that runs from `start` to `cursor`. The code must have no commands in
// it. Returns NULL if the compiler did not answer.
QueryNames *query_names(Session *session, const char *code, gsize start, gsize cursor,
                        CompilerGoal goal);
void query_names_free(QueryNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueryNames, query_names_free)
