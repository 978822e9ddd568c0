#include "offload/cells/library_includes.h"

#include "offload/cells/tokens.h"

#define HEAVY_HEADER "^(thrust|cub|cuda)/[\\w/.]+$"
// The toolkit's other headers and the standard ones. Any other might change what the headers after
// it mean.
#define LIGHT_HEADER                                                                               \
  "^([a-z_]+|(std[a-z]+|math|time|assert|string|cuda\\w*|cooperative_groups)\\.h)$"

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

// If `#include <NAME>` starts at *token, returns NAME, which the caller frees, and moves past it.
static char *take_include(Token *token) {
  if (token->place != PLACE_DIRECTIVE_HASH)
    return NULL;
  Token directive = token_next(*token), header = token_next(directive);
  if (!token_is(directive, "include") || header.kind != TOKEN_HEADER_NAME)
    return NULL;
  *token = token_next(header);
  g_autofree char *spelling = lexer_spelling(&header);
  return *spelling == '<' ? g_strndup(spelling + 1, strlen(spelling) - 2) : NULL;
}

char *library_includes_of(const char *code, const char *const *arguments) {
  g_autoptr(GString) lines = g_string_new(NULL);
  gboolean has_heavy = FALSE;
  for (Token token = token_first(code);;) {
    g_autofree char *header = take_include(&token);
    gboolean is_heavy = header && g_regex_match_simple(HEAVY_HEADER, header, G_REGEX_RAW, 0);
    if (!header || (!is_heavy && !g_regex_match_simple(LIGHT_HEADER, header, G_REGEX_RAW, 0)))
      return has_heavy ? g_strdup(lines->str) : NULL;
    if (is_overridden(header, arguments))
      return NULL;
    has_heavy |= is_heavy;
    g_string_append_printf(lines, "#include <%s>\n", header);
  }
}
