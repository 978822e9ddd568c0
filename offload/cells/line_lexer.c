#include "offload/cells/line_lexer.h"

// The C++ standard's limit on the delimiter of a raw string.
enum { LONGEST_DELIMITER = 16 };

LineLexer line_lexer_new(void) { return (LineLexer){.text = g_string_new(NULL)}; }

void line_lexer_clear(LineLexer *lexer) { g_string_free(lexer->text, TRUE); }

// Returns text that opens the same token again, which the caller frees, or NULL if the token does
// not go on to the next line. A raw string without a valid opening is left for the compiler to
// report.
static char *opening_of(const Token *token) {
  if (!token->is_unterminated || token->end != token->text_end)
    return NULL;
  if (token->kind == TOKEN_COMMENT)
    return g_strdup("/* ");
  if (token->kind != TOKEN_RAW_STRING)
    return NULL;
  const char *quote = memchr(token->start, '"', token->end - token->start);
  const char *last = memchr(quote, '(', MIN(token->end - quote, LONGEST_DELIMITER + 2));
  return last ? g_strdup_printf("R%.*s\n", (int)(last + 1 - quote), quote) : NULL;
}

void line_lexer_add(LineLexer *lexer, const char *line, gsize size,
                    void (*visit)(const Token *token, void *data), void *data) {
  GString *text = lexer->text;
  gsize start = text->len;
  g_string_append_len(text, line, (gssize)size);
  if (size == 0 || (line[size - 1] != '\n' && line[size - 1] != '\r'))
    g_string_append_c(text, '\n');
  if (lexer_is_spliced(text->str + start, text->len - start))
    return;
  Token token = token_before(text->str, text->len);
  token.place = lexer->place;
  token.starts_line = lexer->place == PLACE_LINE_START;
  g_autofree char *opening = NULL;
  while (!opening && (token = lexer_next(&token)).kind != TOKEN_END) {
    visit(&token, data);
    opening = opening_of(&token);
  }
  lexer->place = opening ? token.place : PLACE_LINE_START;
  g_string_assign(text, opening ? opening : "");
}

bool line_lexer_is_open(const LineLexer *lexer) { return lexer->text->len > 0; }
