#include "offload/cells/draft.h"

#include "offload/cells/scanner.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

gsize draft_word_start(const char *text, gsize at) {
  while (at > 0 && scanner_is_word_character(text[at - 1]))
    at--;
  return at;
}

gsize draft_word_end(const char *text, gsize at) {
  while (scanner_is_word_character(text[at]))
    at++;
  return at;
}

// Arguments are set apart by spaces, outside brackets.
static gsize argument_at_cursor(const Draft *draft) {
  gsize start = draft->argument;
  for (gsize at = start, depth = 0; at < draft->cursor; at++) {
    char c = draft->code[at];
    depth += (strchr("([{", c) != NULL) - (depth > 0 && strchr(")]}", c));
    if (depth == 0 && g_ascii_isspace(c))
      start = at;
  }
  return start;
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
  if (g_str_has_prefix(code, BYTE_ORDER_MARK))
    memset(code, ' ', strlen(BYTE_ORDER_MARK));
  g_autoptr(TandemInput) input = scanner_new();
  gboolean is_spliced = FALSE;
  for (gsize start = 0, end = 0; start <= size;
       start = end + 1 + (code[end] == '\r' && code[end + 1] == '\n')) {
    end = start + strcspn(code + start, "\r\n");
    gsize first = start + strspn(code + start, " \t");
    gboolean is_marked = code[first] == '%' && !scanner_has_code(input) && !scanner_in_text(input);
    // A line such as "%%cuda", or a '%' that has no name yet, must not pass for code.
    scanner_add(input, is_marked ? "%a" : code + start, is_marked ? 2 : end - start);
    gboolean has_cursor = start <= draft->cursor && draft->cursor <= end;
    gboolean is_command =
        scanner_was_command(input) || (has_cursor && code[first] == '%' && first + 1 == end);
    if (start <= draft->cursor && !is_spliced)
      draft->line = first;
    is_spliced = !is_command && end > start && code[end - 1] == '\\';
    if (is_command)
      memset(code + start, ' ', (has_cursor ? read_command(draft) : end) - start);
    if (is_command && !has_cursor)
      code[start] = ';'; // For a final expression before it.
  }
  return scanner_deepest(input) <= TANDEM_MAX_NESTING;
}

void draft_clear(Draft *draft) {
  g_free(draft->code);
  g_free(draft->command);
}
