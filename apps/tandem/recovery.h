// Starting again when the process is past saving. Each cell that changed the definitions goes into
// a journal in memory. The program then executes itself afresh, and compiles the journal's cells
// without running them.
#pragma once
#include "session.h"

// From now on a crash is reported, and with a journal it restarts the program.
void recovery_watch(Session *session);
// For TandemOptions.on_fatal. Async-signal-safe.
G_GNUC_NORETURN void recovery_give_up(const char *cause, void *session);

// Whether this process is a restart.
gboolean recovery_is_restart(void);
// Opens the journal, and after a restart restores what it holds.
void recovery_begin(Session *session);
// Evaluates a cell, keeping the journal.
const TandemResult *recovery_evaluate(Session *session, const char *code, const char *name,
                                      guint line, unsigned flags);
