// The state of one run of the tandem program. main owns the Session and what it points to.
#pragma once
#include "apps/tandem/input/lines.h"

// The part of the state that is handed to the new process when the program restarts after a crash.
typedef struct {
  gboolean has_failed; // Some cell has failed.
  int main_status;     // What main returned, or what was passed to exit.
  guint line, cell;    // The numbers of the last line and the last cell read from standard input.
} SessionStatus;

typedef struct {
  TandemInterpreter *interpreter;
  char **command;     // The program's argv.
  InputBuffer *input; // What has been read from standard input and not yet used.
  SessionStatus status;
  gboolean is_over;        // No more cells are to be evaluated.
  gboolean has_exited;     // A cell called exit.
  gboolean is_quiet;       // Messages are dropped, because the journal is being replayed.
  gboolean shows_progress; // The terminal shows a progress line, to be erased before any message.
} Session;

// Updates the session's status from a cell's result, and returns whether the cell succeeded.
gboolean session_record(Session *session, const TandemResult *result);
