#include "offload/session/array_bounds.h"

static guint line_at(const Part *part, gsize offset) {
  guint line = part->line;
  for (gsize i = 0; i < offset; i++)
    line += part->code->str[i] == '\n';
  return line;
}

// Overwrites text with spaces, so that the text after it keeps its lines and columns.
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

static gsize cut_offset(const CompilerArrayBound *bound) {
  return bound->comma ? bound->comma : bound->declaration;
}

void array_piece_clear(ArrayPiece *piece) {
  g_string_free(piece->code, TRUE);
  g_array_unref(piece->commands);
}

guint array_bounds_line(const Part *part, const CompilerArrayBound *bound) {
  return line_at(part, bound->begin);
}

ArrayPiece array_bounds_piece_before(const Part *part, const CompilerArrayBound *bound) {
  gsize cut = cut_offset(bound);
  return (ArrayPiece){.line = part->line,
                      .code =
                          g_string_append(g_string_new_len(part->code->str, (gssize)cut), "\n;"),
                      .has_code = TRUE,
                      .commands = commands_between(part, 0, line_at(part, cut))};
}

ArrayPiece array_bounds_piece_from(const Part *part, const CompilerArrayBound *bound,
                                   gssize count) {
  GString *rest = g_string_new(part->code->str);
  g_autofree char *number = g_strdup_printf("%zd", count);
  for (gsize i = bound->end; i-- > bound->begin;)
    if (rest->str[i] != '\n')
      g_string_erase(rest, (gssize)i, 1);
  g_string_insert(rest, bound->begin, number);
  blank(rest, 0, bound->declaration);
  if (bound->comma)
    blank(rest, bound->specifiers_end, bound->comma + 1);
  return (ArrayPiece){.line = part->line,
                      .code = rest,
                      .has_code = TRUE,
                      .commands =
                          commands_between(part, line_at(part, cut_offset(bound)), G_MAXUINT),
                      .ends_in_doubt = part->ends_in_doubt};
}
