// Shows the progress of a long command in a display that the result then replaces.
#pragma once
#include "offload/commands/display/page.h"

typedef struct {
  Session *session;
  char *id;   // NULL until something has been shown.
  gint64 due; // No line is shown before this.
} ProgressLine;

// Nothing is due until quiet_seconds have passed, so that a quick command shows only its result.
ProgressLine progress_line_new(Session *session, double quiet_seconds);
void progress_line_clear(ProgressLine *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProgressLine, progress_line_clear)
gboolean progress_line_is_due(const ProgressLine *progress);
// The first line of an interim page is all that a terminal shows of it.
void progress_line_show(ProgressLine *progress, const Page *page, gboolean is_interim);
