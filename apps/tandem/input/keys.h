// Reads typed and pasted characters from a terminal. It reads no further ahead than it must,
// because the input that follows a cell may be meant for that cell to read.
#pragma once
#include "apps/tandem/input/lines.h"

// Returns whether more input has already arrived. That is how a paste is recognised in a terminal
// without bracketed paste.
gboolean keys_are_waiting(InputBuffer *input);
// Waits for one character. Every kind of line ending is returned as '
// '. Returns FALSE when the terminal has closed.
gboolean keys_read(InputBuffer *input, gunichar *key);
// Returns as much of the next line as has arrived, without consuming it. The caller frees it.
char *keys_peek_line(InputBuffer *input);
// Reads the rest of a bracketed paste and returns it as UTF-8, which the caller frees. Returns NULL
// if the paste is longer than most_bytes.
char *keys_read_paste(InputBuffer *input, gsize most_bytes);
