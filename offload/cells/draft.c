#include "offload/cells/draft.h"

#include "offload/cells/cell.h"
#include "offload/cells/scanner.h"
#include "offload/cells/tokens.h"

// Returns where the argument at the cursor starts. Spaces outside brackets separate the arguments.
static gsize argument_at_cursor(const Draft *draft) {
  if (draft->cursor <= draft->argument)
    return draft->argument;
  g_autofree char *typed =
      g_strndup(draft->code + draft->argument, draft->cursor - draft->argument);
  const char *start = typed;
  int depth = 0;
  Token token = token_before(typed, strlen(typed));
  do {
    token = lexer_next(&token);
    if (depth == 0 && token.follows_space)
      start = token.start;
    depth = MAX(depth + token_bracket_change(token), 0);
  } while (token.kind != TOKEN_END);
  return draft->argument + (start - typed);
}

// Returns where the code on the cursor's line starts.
static gsize read_command(Draft *draft) {
  const char *line = draft->code + draft->line;
  if (*line != '%' && *line != '?')
    return draft->line;
  draft->argument = draft->line + (*line == '?' ? strspn(line, "?") : strcspn(line, " \t\r\n"));
  draft->command =
      *line == '?' ? g_strdup("?") : g_strndup(line + 1, draft->argument - draft->line - 1);
  return argument_at_cursor(draft);
}

gboolean draft_read(Draft *draft, const char *text, gsize cursor) {
  gsize size = strnlen(text, TANDEM_MAX_CELL_BYTES + 1);
  if (size > TANDEM_MAX_CELL_BYTES)
    return FALSE;
  *draft = (Draft){.code = g_strdup(text), .cursor = MIN(cursor, size)};
  char *code = draft->code;
  memset(code, ' ', cell_after_byte_order_mark(text) - text);
  g_autoptr(TandemInput) input = scanner_new();
  gboolean is_spliced = FALSE;
  for (gsize start = 0, next = 0; start <= size; start = next) {
    gsize end = start + strcspn(code + start, "\r\n"), first = start + strspn(code + start, " \t");
    next = end + MAX(cell_line_length(code + end), 1);
    gboolean has_cursor = start <= draft->cursor && draft->cursor <= end;
    gboolean is_command = scanner_add_draft(input, code + start, end - start) ||
                          (has_cursor && code[first] == '%' && first + 1 == end);
    if (start <= draft->cursor && !is_spliced)
      draft->line = first;
    is_spliced = !is_command && end < size && lexer_is_spliced(code + start, next - start);
    if (is_command)
      memset(code + start, ' ', (has_cursor ? read_command(draft) : end) - start);
    if (is_command && !has_cursor)
      code[start] = ';'; // This ends a final expression before the command.
  }
  scanner_add_code(input, "", 0); // This ends a last line that has a backslash.
  return scanner_deepest(input) <= TANDEM_MAX_NESTING;
}

void draft_clear(Draft *draft) {
  g_free(draft->code);
  g_free(draft->command);
}
