// Restarts the program after an unrecoverable fault, such as a corrupted heap or a lost GPU. The
// program executes itself again, and the new process replays the journal of cells (see
// apps/common/journal.h) and continues with the input that the old process had not used.
#pragma once
#include "apps/tandem/session.h"

// Installs signal handlers that report a crash outside any cell, as recovery_handle_fatal does.
void recovery_watch(Session *session);
// The function for TandemOptions.on_fatal. It prints the cause, and then restarts the program if
// restarting is enabled, or exits. It is async-signal-safe.
G_GNUC_NORETURN void recovery_handle_fatal(const char *cause, void *session);

// Returns whether this process replaces one that crashed. Call it before recovery_enable.
gboolean recovery_is_restart(void);
// Enables restarting. In a process that is itself a restart, it first replays the journal.
void recovery_enable(Session *session);
// From now on, an unrecoverable fault ends the program.
void recovery_disable(void);
// Calls tandem_evaluate_at, and keeps the cell in the journal if a restart would need it.
const TandemResult *recovery_evaluate(Session *session, const char *code, const char *name,
                                      guint line, unsigned flags);
