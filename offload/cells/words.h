// Reads the C++ on a command's line, just far enough to tell where one expression ends.
#pragma once
#include <glib.h>

// Where the token at the start of the text ends. A literal or comment is one token, and so is all
// that lies between a pair of brackets, if skips_brackets.
const char *words_token_end(const char *text, gboolean skips_brackets);
// Where the expression at the start of the text ends: at a comma, a comment, or the space before
// another expression. So "a + 1 n" and "a -1" are two each.
const char *words_expression_end(const char *text);
// Past any space and comments.
const char *words_skip_space(const char *text);
// Past the identifier at the start of the text, if there is one.
const char *words_name_end(const char *text);
// Past a template's arguments, if the text starts with them and not with some other '<'.
const char *words_skip_arguments(const char *text);
// Fails for a line that leaves a bracket open, where the compiler could only complain of
// the code that a command puts after it.
gboolean words_check_closed(const char *line, GError **error);
