// Turns a comment, which may be written for Doxygen, into plain text.
#pragma once
#include <glib.h>

// Removes the comment markers and Doxygen's commands, and indents each line. The caller frees it.
char *comment_to_plain_text(const char *comment);
