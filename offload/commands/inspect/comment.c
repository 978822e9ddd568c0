#include "offload/commands/inspect/comment.h"

static const struct {
  const char *pattern, *replacement;
  gboolean needs_brief; // Apply it only to a comment with @brief, since it would damage others.
} rewrites[] = {
    {"\\r", ""},
    {"^// %%.*", ""},
    {"[ \\t]*\\*+/[ \\t]*$", ""},
    {"^[ \\t]*(//[/!]?<?|/\\*+!?<?|\\*+(?=\\s|$)) ?", ""},
    // Horizontal rules, and Doxygen commands that only arrange or include things.
    {"^[-=+*/ \\t]{4,}$", ""},
    {"^[ "
     "\\t]*[\\\\@](ingroup|addtogroup|defgroup|note_\\w+|notefnerr|code|endcode|rst|endrst|[{}]).*"
     "\\n?",
     ""},
    {"[\\\\@]t?param(\\[[a-z, ]*\\])?\\s+(\\w+)[ \\t]*-?[ \\t]*", "\\2: "},
    {"[\\\\@]returns?\\b[ \\t]*", "Returns: "},
    {"[\\\\@](sa|see)\\b[ \\t]*", "See also: "},
    {"[\\\\@]note\\b[ \\t]*", "Note: "},
    {"[\\\\@]pre\\b[ \\t]*", "Requires: "},
    {"[\\\\@]ref\\s+\\S+\\s+\"([^\"]*)\"", "\\1"},
    {"[\\\\@](brief|details|par|ref|p|c|a|b|e|em)[ \\t]+", ""},
    {":[a-z:]+:`([^`<]*[^`< ])[^`]*`", "\\1"},
    {"</?(tt|b|em|code|a)( href=[^>]*)?>", ""},
    {"(?<=\\s)%(?=[a-z_]{4})", "", TRUE},
    {"(?<![\\w>])::(?=\\w)", "", TRUE},
    {"[ \\t]+$", ""},
    {"\\A\\n+|\\s+\\z", ""},
    {"^ (?=\\S)", ""},
    {"\\n{3,}", "\n\n"},
    {"^(?=.)", "  "},
    {"(?<=.)\\z", "\n"},
};

char *comment_to_plain_text(const char *comment) {
  char *text = g_utf8_make_valid(comment, -1);
  for (gsize i = 0; *text && i < G_N_ELEMENTS(rewrites); i++) {
    if (rewrites[i].needs_brief && !strstr(comment, "@brief") && !strstr(comment, "\\brief"))
      continue;
    g_autoptr(GRegex) regex = g_regex_new(rewrites[i].pattern, G_REGEX_MULTILINE, 0, NULL);
    char *rewritten = g_regex_replace(regex, text, -1, 0, rewrites[i].replacement, 0, NULL);
    if (rewritten) {
      g_free(text);
      text = rewritten;
    }
  }
  return text;
}
