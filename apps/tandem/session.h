// One run of the program: its interpreter, and how things have gone.
#pragma once
#include "lines.h"

// What a restart carries over to the new process.
typedef struct {
  gboolean has_failed;
  int main_status;
  guint line, cell; // The last that were read.
} Progress;

typedef struct {
  TandemInterpreter *interpreter;
  char **command; // The program's own argv.
  Unread *unread; // Standard input.
  Progress progress;
  gboolean is_over, has_exited, is_quiet;
  gboolean shows_progress; // A line of it is on the terminal, to be erased before any message.
  int journal;             // See recovery.h. -1 where there is no going on.
  gboolean has_evaluated;  // A cell has been given to this process, other than from the journal.
} Session;

// Takes note of a result, and says whether the cell succeeded.
gboolean session_note(Session *session, const TandemResult *result);
// Whether colour codes are welcome on this descriptor.
gboolean session_has_color(int descriptor);
// Reads and evaluates cells from standard input.
void session_prompt(Session *session);
