#include "offload/commands/display/text.h"

#include <locale.h>
#include <math.h>

enum { MOST_BYTES = 400 };

char *text_sanitize(const char *text) {
  GString *safe = g_string_new(NULL);
  while (*text && safe->len < MOST_BYTES) {
    gunichar character = g_utf8_get_char_validated(text, -1);
    if ((gint32)character > 0 && g_unichar_isprint(character)) {
      g_string_append_unichar(safe, character);
      text = g_utf8_next_char(text);
    } else {
      g_string_append_printf(safe, "\\x%02x", (guchar)*text++);
    }
  }
  return g_string_free(g_string_append(safe, *text ? "…" : ""), FALSE);
}

char *text_number(double number, int digits) {
  GString *text = g_string_new(NULL);
  text_append(text, "%.*g", digits, isnan(number) ? NAN : number);
  return g_string_free(text, FALSE);
}

char *text_bytes(guint64 count) {
  static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
  if (count < 1024)
    return g_strdup_printf("%zu byte%s", count, count == 1 ? "" : "s");
  double scaled = (double)count / 1024;
  gsize unit = 0;
  for (; scaled >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
    scaled /= 1024;
  g_autofree char *number = text_number(scaled, scaled < 999 ? 3 : 4);
  return g_strconcat(number, " ", units[unit], NULL);
}

// A notebook typesets what lies between two dollar signs, or \( and \), as mathematics. Wrapping
// those characters in a tag prevents that.
void text_append_html(GString *html, const char *text) {
  g_autofree char *escaped = g_markup_escape_text(text, -1);
  for (const char *at = escaped; *at; at++)
    if (*at == '$' || *at == '\\')
      g_string_append_printf(html, "<span>%c</span>", *at);
    else
      g_string_append_c(html, *at);
}

gsize text_width(const char *text) {
  gsize width = 0;
  for (; *text; text = g_utf8_next_char(text)) {
    gunichar character = g_utf8_get_char(text);
    width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
  }
  return width;
}

void text_append_right(GString *to, const char *text, gsize width) {
  g_string_append_printf(to, "%*s%s", (int)(width - MIN(width, text_width(text))), "", text);
}

void text_append(GString *to, const char *format, ...) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), users = uselocale(plain);
  va_list arguments;
  va_start(arguments, format);
  g_string_append_vprintf(to, format, arguments);
  va_end(arguments);
  uselocale(users);
  freelocale(plain);
}
