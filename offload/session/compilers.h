// The session's host and device compilers, which are kept in step. For this folder only.
#pragma once
#include "offload/cells/library_includes.h"
#include "offload/compiler/compiler.h"
#include "offload/session/heads.h"
#include "offload/session/session.h"

typedef struct {
  Compiler *sides[SIDES];
  char *folder;     // Their working folder.
  Heads *heads;     // Predicts what a cell redefines.
  guint cell_count; // How many cells they have been given, including those that failed.
} Compilers;

// Asks one side to create its Clang instance. `includes` may be NULL.
void compilers_ask_to_start(Session *session, int side, const LibraryIncludes *includes);
// Waits for one side's reply, and shows progress. NULL after Ctrl-C, or if the process has ended.
GVariant *compilers_wait(Session *session, int side);
// Calls compiler_prepare for both sides, and returns the worse state. It reports COMPILER_REPLACED
// and COMPILER_LOST itself, and sets the error for COMPILER_UNAVAILABLE.
CompilerState compilers_prepare(Session *session, GError **error);
// Restores both sides to their state before the last `cells` committed cells. With 0, it discards
// only what has been compiled since the last commit.
void compilers_roll_back(Session *session, guint cells);
