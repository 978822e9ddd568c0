#include "offload/cells/library_includes.h"

// Space and comments, and then the include of a toolkit header or a standard one. Anything else
// might change what the headers after it mean.
#define NEXT_INCLUDE                                                                               \
  "\\G(?:\\s++|//[^\\r\\n\\\\]*+(?=[\\r\\n])|/\\*.*?\\*/)*+#[ \\t]*include[ "                      \
  "\\t]*<("                                                                                        \
  "((?:thrust|cub|cuda)/[\\w/"                                                                     \
  ".]+)|[a-z_]+|(?:std[a-z]+|math|time|assert|string|cuda\\w*|cooperative_groups)\\.h)>"

// A header that an option includes comes first, and is the user's to change.
static gboolean is_overridden(const char *header, const char *const *arguments) {
  for (; arguments && *arguments; arguments++) {
    if (g_str_has_prefix(*arguments, "-include"))
      return TRUE;
    if (!g_str_has_prefix(*arguments, "-I"))
      continue;
    const char *folder = (*arguments)[2] || !arguments[1] ? *arguments + 2 : arguments[1];
    g_autofree char *path = g_build_filename(folder, header, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
      return TRUE;
  }
  return FALSE;
}

char *library_includes_of(const char *code, const char *const *arguments) {
  if (!strstr(code, "include"))
    return NULL;
  g_autoptr(GRegex) pattern = g_regex_new(NEXT_INCLUDE, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  g_autoptr(GString) lines = g_string_new(NULL);
  gboolean is_heavy = FALSE;
  g_regex_match(pattern, code, 0, &match);
  for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
    g_autofree char *header = g_match_info_fetch(match, 1), *heavy = g_match_info_fetch(match, 2);
    if (is_overridden(header, arguments))
      return NULL;
    is_heavy |= heavy && *heavy;
    g_string_append_printf(lines, "#include <%s>\n", header);
  }
  return is_heavy ? g_strdup(lines->str) : NULL;
}
