// Walks and compares the tokens of lexer.h. Comments are skipped unless a function says otherwise.
// Nothing here allocates a result: tokens point into the caller's text, which ends with a NUL.
#pragma once
#include "offload/cells/lexer.h"

// An empty token before the text, whose NUL is at text[size]. Pass it to lexer_next to see
// comments.
Token token_before(const char *text, gsize size);
Token token_first(const char *text);
Token token_next(Token token);
// The first token from a position in the same text as `token`.
Token token_next_from(Token token, const char *position);
// The identifier, number, literal or comment that the offset is in or next to. An identifier is
// preferred to the token after it. If there is none, an empty TOKEN_END at the offset.
Token token_touching(const char *text, gsize offset);

// Whether the token is an identifier or punctuator in a list that spaces separate, such as "( [ {".
bool token_is(Token token, const char *spellings);
bool token_is_string(Token token);
bool token_is_literal(Token token);
bool token_is_in_directive(Token token);
// Whether it is a punctuator that ends with '=': an assignment, or a comparison such as "<=".
bool token_ends_with_equals(Token token);

// 1 for an opening parenthesis, square bracket or brace, -1 for a closing one, and otherwise 0.
int token_bracket_change(Token token);
// How many lists of template arguments the token would open, or close if the result is negative.
int token_angle_change(Token token);
// If the token opens a bracket, returns the one that closes it, or the text's last token if none
// does. Otherwise returns the token itself.
Token token_group_end(Token token);
// The same, except that for a name directly followed by template arguments it returns their '>'.
Token token_term_end(Token token);
