// Formats numbers and users' strings as text that is safe to show.
#pragma once
#include <glib.h>

enum { TEXT_DIGITS = 6 };

// These three give strings that the caller frees.

// Makes text valid UTF-8 on one line, with control characters written as escapes. A long text
// is cut short.
char *text_sanitize(const char *text);
// With up to this many significant digits, in any locale.
char *text_number(double number, int digits);
// Such as "1.5 KiB".
char *text_bytes(guint64 count);

// Appends sanitised text so that HTML shows it as it is.
void text_append_html(GString *html, const char *text);
// Appends text with spaces before it, to take this many of a terminal's columns.
void text_append_right(GString *to, const char *text, gsize width);
gsize text_width(const char *text);
// As g_string_append_printf, with a decimal point in any locale.
void text_append(GString *to, const char *format, ...) G_GNUC_PRINTF(2, 3);
