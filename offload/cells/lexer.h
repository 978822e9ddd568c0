// Divides text into C++ tokens with Clang's lexer. It runs in raw mode, so it expands no macro,
// obeys no directive and reports no error. Everything that reads C++ outside the compilers uses it.
//
// A Token is a plain value that points into the caller's text. It owns nothing, and it holds all
// that is needed to find the next token, so looking ahead is a matter of keeping a copy.
#pragma once
#include <glib.h>
#include <stdbool.h>

G_BEGIN_DECLS

typedef enum {
  TOKEN_END,        // The end of the text. It is empty.
  TOKEN_IDENTIFIER, // An identifier or a keyword.
  TOKEN_NUMBER,     // A preprocessing number, which includes forms such as 1..8.
  TOKEN_CHARACTER,
  TOKEN_STRING,
  TOKEN_RAW_STRING,
  TOKEN_HEADER_NAME, // The operand of #include, with its quotes or angle brackets.
  TOKEN_PUNCTUATOR,
  TOKEN_COMMENT,
  TOKEN_UNKNOWN, // A character that C++ has no use for.
} TokenKind;

// Where a token stands in its line. A comment has the place of the token before it.
typedef enum {
  PLACE_LINE_START, // Only comments have come so far.
  PLACE_CODE,
  PLACE_DIRECTIVE_HASH,
  PLACE_DIRECTIVE_NAME,
  PLACE_INCLUDE_NAME, // The name of a directive that a header name follows.
  PLACE_DIRECTIVE_BODY,
} TokenPlace;

typedef struct {
  const char *start, *end;
  const char *text_end;   // The NUL that ends the whole text.
  const char *punctuator; // A punctuator's usual spelling, so "{" for the digraph "<%". Or NULL.
  TokenKind kind;
  TokenPlace place;
  bool follows_space;   // White space or a comment comes directly before it.
  bool starts_line;     // It is the first token or comment of its line.
  bool has_splice;      // It contains, or starts with, a backslash and a newline.
  bool is_unterminated; // A literal or comment whose closing delimiter is missing.
} Token;

// Returns the token or comment after the given one. After TOKEN_END it returns TOKEN_END.
Token lexer_next(const Token *previous);
// Returns the token's text without line splices, which the caller frees.
char *lexer_spelling(const Token *token);
// Whether the token is a keyword of C++20 or of Clang's extensions.
bool lexer_is_keyword(const Token *token);
// Whether a physical line, given with its line ending, is spliced to the next.
bool lexer_is_spliced(const char *line, gsize size);

G_END_DECLS
