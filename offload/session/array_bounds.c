// Arrays whose bounds are not constants, as in `float samples[n];`. A cell's variables are globals,
// whose sizes must be known when they are compiled. So the cell is cut before the array: the first
// piece runs, the bound is worked out, and the rest is compiled with that number in its place.
#include "offload/session/interpreter.h"

static guint line_at(const Part *part, gsize offset) {
  guint line = part->line;
  for (gsize i = 0; i < offset; i++)
    line += part->code->str[i] == '\n';
  return line;
}

// Leaves what follows at its line and column.
static void blank(GString *code, gsize begin, gsize end) {
  for (gsize i = begin; i < end; i++)
    code->str[i] = code->str[i] == '\n' ? '\n' : ' ';
}

static GArray *commands_between(const Part *part, guint first_line, guint end_line) {
  GArray *commands = g_array_new(FALSE, FALSE, sizeof(Command));
  for (guint i = 0; i < part->commands->len; i++) {
    const Command *command = &g_array_index(part->commands, Command, i);
    if (first_line <= command->line && command->line < end_line)
      g_array_append_vals(commands, command, 1);
  }
  return commands;
}

static gboolean measure(TandemInterpreter *self, const Source *source, const Part *part,
                        const CompilerArrayBound *bound, gssize *count) {
  guint line = line_at(part, bound->begin);
  g_autofree char *code =
      g_strdup_printf("__tandem_found((void *)(long)(%.*s));", (int)(bound->end - bound->begin),
                      part->code->str + bound->begin);
  *count = (gssize)evaluate_address(
      self, &(Source){source->name, source->directory, .is_unseen = TRUE}, code, line);
  if (self->result.status != TANDEM_OK)
    return FALSE;
  g_autofree char *place = g_strdup_printf("%s:%u", source->name, line);
  return *count >= 0 || call_fail(self, place, "the size of this array is negative: %zd", *count);
}

gboolean array_bounds_evaluate(TandemInterpreter *self, const Source *source, const Part *part,
                               const CompilerArrayBound *bound) {
  gsize cut = bound->comma ? bound->comma : bound->declaration;
  guint line = line_at(part, cut);
  g_autoptr(GString) first = g_string_append(g_string_new_len(part->code->str, (gssize)cut), "\n;");
  g_autoptr(GArray) before = commands_between(part, 0, line);
  gssize count = 0;
  if (!evaluate_part(
          self, source,
          &(Part){.line = part->line, .code = first, .has_code = TRUE, .commands = before}, NULL) ||
      !measure(self, source, part, bound, &count))
    return FALSE;

  g_autoptr(GString) rest = g_string_new(part->code->str);
  g_autofree char *number = g_strdup_printf("%zd", count);
  for (gsize i = bound->end; i-- > bound->begin;)
    if (rest->str[i] != '\n')
      g_string_erase(rest, (gssize)i, 1);
  g_string_insert(rest, bound->begin, number);
  blank(rest, 0, bound->declaration);
  if (bound->comma)
    blank(rest, bound->specifiers_end, bound->comma + 1);
  g_autoptr(GArray) after = commands_between(part, line, G_MAXUINT);
  // For %undo the pieces are one cell.
  Source same_cell = {source->name, source->directory, source->flags, .is_unseen = TRUE};
  return evaluate_part(self, &same_cell,
                       &(Part){.line = part->line,
                               .code = rest,
                               .has_code = TRUE,
                               .commands = after,
                               .ends_in_doubt = part->ends_in_doubt},
                       NULL);
}
