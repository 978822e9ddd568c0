// Reads source a line at a time, just closely enough to tell where a cell is whole, which lines
// look like %commands, and how deep the brackets go. It knows no types and expands no macros.
#pragma once
#include "tandem/tandem.h"
#include <glib.h>

// These four do what tandem.h says of the tandem_input functions.
TandemInput *scanner_new(void);
void scanner_free(TandemInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TandemInput, scanner_free)
TandemInputState scanner_add(TandemInput *input, const char *line, size_t size);
bool scanner_continues(const TandemInput *input, const char *line, size_t size);

gboolean scanner_is_word_character(char c);

typedef enum {
  SCANNER_CODE,
  SCANNER_COMMAND,
  SCANNER_EITHER, // It has a command's form, but may continue an expression: `%who`, `?yes`.
} ScannerLine;

// What a line would be, if it came next.
ScannerLine scanner_classify(const TandemInput *input, const char *line, size_t size);
// As scanner_add, for a line that is known to be C++.
TandemInputState scanner_add_code(TandemInput *input, const char *line, size_t size);
// Whether the line last added was a command.
gboolean scanner_was_command(const TandemInput *input);
// Whether the next line starts inside a comment or a string.
gboolean scanner_in_text(const TandemInput *input);
gboolean scanner_has_code(const TandemInput *input);
guint scanner_deepest(const TandemInput *input);
