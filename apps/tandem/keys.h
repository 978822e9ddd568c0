// What is typed or pasted at a terminal. No more is read than is needed, since what follows a cell
// may be meant for that cell's own reads.
#pragma once
#include "lines.h"

// Whether more has arrived already, as it has during a paste that the terminal did not mark.
gboolean keys_are_waiting(Unread *unread);
// Waits for a character. A line ending of any kind is '\n'. FALSE when the terminal is gone.
gboolean keys_read(Unread *unread, gunichar *key);
// What has arrived of the next line, which is left to be read.
char *keys_peek_line(Unread *unread);
// The rest of a marked paste, as UTF-8. NULL if it has more than most_bytes.
char *keys_read_paste(Unread *unread, gsize most_bytes);
