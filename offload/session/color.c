#include "offload/session/color.h"

#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define MAGENTA "\033[1;35m"
#define CYAN "\033[1;36m"
#define PLAIN "\033[0m"

static const struct {
  const char *label, *color, *message_color;
} levels[] = {{"fatal error: ", RED, BOLD},
              {"error: ", RED, BOLD},
              {"warning: ", MAGENTA, BOLD},
              {"note: ", CYAN, ""}};

// Colours a line of the form "PLACE: error: MESSAGE", where the place may be left out.
static gboolean add_headline(GString *out, const char *line) {
  for (const char *at = line; at; at = strstr(at, ": "), at = at ? at + 2 : NULL)
    for (gsize i = 0; i < G_N_ELEMENTS(levels); i++)
      if (g_str_has_prefix(at, levels[i].label)) {
        g_string_append_printf(out, BOLD "%.*s%s%s" PLAIN "%s%s" PLAIN, (int)(at - line), line,
                               levels[i].color, levels[i].label, levels[i].message_color,
                               at + strlen(levels[i].label));
        return TRUE;
      }
  return FALSE;
}

// Quoted source has its line number before a bar. The carets and fix-it hints under it have a bar
// with no number.
static void add_line(GString *out, const char *line) {
  int indent = (int)strspn(line, " "), margin = (int)strspn(line, " 0123456789");
  if (line[indent] == '|')
    g_string_append_printf(out, "%.*s" GREEN "%s" PLAIN, indent + 1, line, line + indent + 1);
  else if (line[margin] == '|' || !add_headline(out, line))
    g_string_append(out, line);
}

void color_diagnostics(GString *text, gsize start) {
  g_autofree char *plain = g_strdup(text->str + start);
  g_string_truncate(text, start);
  for (char *rest = plain; rest;) {
    add_line(text, strsep(&rest, "\n"));
    if (rest)
      g_string_append_c(text, '\n');
  }
}
