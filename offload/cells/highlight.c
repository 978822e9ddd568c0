#include "offload/cells/highlight.h"

#include "offload/cells/cell.h"
#include "offload/cells/scanner.h"
#include "offload/cells/tokens.h"

// CUDA's headers define these as macros, so Clang's table of keywords lacks them.
#define CUDA_QUALIFIERS                                                                            \
  "__global__ __device__ __host__ __shared__ __constant__ __managed__ __grid_constant__ "          \
  "__forceinline__ __inline_hint__ __launch_bounds__ __maxnreg__ __cluster_dims__ __align__"

typedef struct {
  const char *text;
  GArray *spans;
  gboolean (*takes_code)(const char *command);
} Highlighter;

static void add_span(Highlighter *highlighter, TandemSpanKind kind, gsize start, gsize end) {
  TandemSpan span = {.kind = kind, .start = start, .end = end};
  g_array_append_val(highlighter->spans, span);
}

// Returns FALSE for a token that is shown as plain text.
static gboolean find_kind(Token token, TandemSpanKind *kind) {
  if (token.kind == TOKEN_COMMENT)
    *kind = TANDEM_SPAN_COMMENT;
  else if (token.kind == TOKEN_NUMBER)
    *kind = TANDEM_SPAN_NUMBER;
  else if (token_is_literal(token) || token.kind == TOKEN_HEADER_NAME)
    *kind = TANDEM_SPAN_STRING;
  else if (token_is_in_directive(token) && token.place != PLACE_DIRECTIVE_BODY)
    *kind = TANDEM_SPAN_DIRECTIVE;
  else if (lexer_is_keyword(&token) || (*token.start == '_' && token_is(token, CUDA_QUALIFIERS)))
    *kind = TANDEM_SPAN_KEYWORD;
  else
    return FALSE;
  return TRUE;
}

// The range is copied, because the lexer needs a NUL after it.
static void add_code(Highlighter *highlighter, const char *start, const char *end) {
  g_autofree char *code = g_strndup(start, end - start);
  gsize offset = start - highlighter->text;
  for (Token token = token_before(code, end - start);
       (token = lexer_next(&token)).kind != TOKEN_END;) {
    TandemSpanKind kind;
    if (find_kind(token, &kind))
      add_span(highlighter, kind, offset + (token.start - code), offset + (token.end - code));
  }
}

static void add_command(Highlighter *highlighter, const char *line) {
  const char *start = line + strspn(line, " \t\v\f"), *end = start + strcspn(start, "\r\n");
  const char *name_end = start + (*start == '?' ? strspn(start, "?") : strcspn(start, " \t\r\n"));
  // In "name?", only the question mark belongs to the command.
  if (*start != '?' && *start != '%' && name_end[-1] == '?')
    start = name_end - 1;
  add_span(highlighter, TANDEM_SPAN_COMMAND, start - highlighter->text,
           name_end - highlighter->text);
  g_autofree char *name = *start == '%' ? g_strndup(start + 1, name_end - start - 1) : NULL;
  if (name && highlighter->takes_code(name))
    add_code(highlighter, name_end, end);
}

GArray *highlight_cell(const char *text, gboolean (*takes_code)(const char *command)) {
  Highlighter highlighter = {.text = text,
                             .spans = g_array_new(FALSE, FALSE, sizeof(TandemSpan)),
                             .takes_code = takes_code};
  g_autoptr(TandemInput) input = scanner_new();
  const char *line = cell_after_byte_order_mark(text), *code = line;
  for (gsize length = 0; (length = cell_line_length(line)) > 0; line += length)
    if (scanner_add_draft(input, line, length)) {
      add_code(&highlighter, code, line);
      add_command(&highlighter, line);
      code = line + length;
    }
  add_code(&highlighter, code, line);
  return highlighter.spans;
}
