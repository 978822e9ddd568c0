#include "offload/session/command_lines.h"

CommandLines command_lines_new(void) {
  return (CommandLines){.decided = g_hash_table_new(NULL, NULL),
                        .trials = g_array_new(FALSE, FALSE, sizeof(guint))};
}

void command_lines_clear(CommandLines *lines) {
  g_hash_table_unref(lines->decided);
  g_array_unref(lines->trials);
}

static void decide(CommandLines *lines, guint line, gboolean is_command) {
  g_hash_table_insert(lines->decided, GUINT_TO_POINTER(line), GINT_TO_POINTER(is_command));
}

// A line that was tried as C++ is a command after all if its statement has an error. A statement
// that merely ends too soon is not wrong yet if the next line might continue it as well.
static gboolean reject_trial(CommandLines *lines, const Part *part, const CompilerSyntax *syntax) {
  if (lines->trials->len == 0 || !syntax->error_line ||
      (syntax->error_is_early_end && part->ends_in_doubt))
    return FALSE;
  guint trial = g_array_index(lines->trials, guint, lines->trials->len - 1);
  if (part->line + syntax->error_line - 1 > trial)
    return FALSE;
  g_array_set_size(lines->trials, lines->trials->len - 1);
  decide(lines, trial, TRUE);
  return TRUE;
}

static gboolean take_command(CommandLines *lines, const Part *part, const CompilerSyntax *syntax) {
  guint line = part->line + syntax->command_line - 1;
  if (!syntax->command_line || g_hash_table_contains(lines->decided, GUINT_TO_POINTER(line)))
    return FALSE;
  decide(lines, line, TRUE);
  return TRUE;
}

static gboolean begin_trial(CommandLines *lines, const Part *part, const CompilerSyntax *syntax) {
  if (!part->ends_in_doubt || !syntax->is_unfinished)
    return FALSE;
  guint line = g_array_index(part->commands, Command, part->commands->len - 1).line;
  g_array_append_val(lines->trials, line);
  decide(lines, line, FALSE);
  return TRUE;
}

gboolean command_lines_judge(CommandLines *lines, const Part *part, const CompilerSyntax *syntax) {
  lines->has_changed = reject_trial(lines, part, syntax) || take_command(lines, part, syntax) ||
                       begin_trial(lines, part, syntax);
  if (!lines->has_changed)
    g_array_set_size(lines->trials, 0);
  return lines->has_changed;
}
