// Follows the tokens of source text a line at a time, closely enough to tell where a cell is whole,
// which lines look like %commands, and how deep the brackets go. It knows no types and expands no
// macros.
#pragma once
#include "tandem/tandem.h"
#include <glib.h>

// These four do what tandem.h says of the tandem_input functions.
TandemInput *scanner_new(void);
void scanner_free(TandemInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TandemInput, scanner_free)
TandemInputState scanner_add(TandemInput *input, const char *line, size_t size);
bool scanner_continues(const TandemInput *input, const char *line, size_t size);

typedef enum {
  SCANNER_CODE,
  SCANNER_COMMAND,
  SCANNER_EITHER, // It has a command's form, but may continue an expression: `%who`, `?yes`.
} ScannerLine;

// What a line would be, if it came next.
ScannerLine scanner_classify(const TandemInput *input, const char *line, size_t size);
// As scanner_add, for a line that is known to be C++.
TandemInputState scanner_add_code(TandemInput *input, const char *line, size_t size);
// As scanner_add, for text that is still being typed, and returns whether the line is a command.
// Before any code, "%%cuda" and a '%' that has no name yet count as commands too.
gboolean scanner_add_draft(TandemInput *input, const char *line, size_t size);
// Whether the next line continues a comment, a raw string or a line that ended in a backslash.
gboolean scanner_is_mid_line(const TandemInput *input);
gboolean scanner_has_code(const TandemInput *input);
// The deepest nesting of brackets so far. A spliced line counts once its last part has been added.
guint scanner_deepest(const TandemInput *input);
