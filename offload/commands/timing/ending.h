// Tells from its tokens how a line of statements ends, so that code can be added after it.
#pragma once
#include <glib.h>

typedef struct {
  gsize length;           // Without the last semicolon or comment.
  gboolean is_expression; // The last statement is one.
  char *variable;         // What the last statement declares, or NULL.
} StatementEnding;

StatementEnding ending_of(const char *line);
void ending_clear(StatementEnding *ending);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StatementEnding, ending_clear)
