// Lexes text that arrives a line at a time, in time that is linear in its length.
//
// Clang's lexer cannot be suspended inside a token. So a line that ends in a backslash is held
// until the line that it is spliced to arrives. And if a line ends inside a block comment or a raw
// string, the next line is lexed with that token's opening delimiter in front of it. Such a token
// is therefore reported once for each of its lines.
#pragma once
#include "offload/cells/tokens.h"

typedef struct {
  GString *text;    // The opening delimiter, if any, and then the lines that are not yet lexed.
  TokenPlace place; // The place of the token that is open.
} LineLexer;

LineLexer line_lexer_new(void);
void line_lexer_clear(LineLexer *lexer);
// Adds a line, with or without its ending, and calls visit with each token and comment that can now
// be lexed. A token is valid only during that call.
void line_lexer_add(LineLexer *lexer, const char *line, gsize size,
                    void (*visit)(const Token *token, void *data), void *data);
// Whether the next line continues a comment, a raw string or a spliced line.
bool line_lexer_is_open(const LineLexer *lexer);
