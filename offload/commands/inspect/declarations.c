#include "offload/commands/inspect/declarations.h"

#include "offload/cells/draft.h"
#include "offload/commands/inspect/comment.h"
#include "offload/session/query.h"

enum { MOST_DECLARATIONS = 24 };

static void add_signature(GString *text, const QueryName *name) {
  const char *folder = name->origin == COMPILER_FROM_LIBRARY ? strrchr(name->place, '/') : NULL;
  int head = (int)strcspn(name->signature, "\n");
  g_string_append_printf(text, "%.*s%s%s%s\n", head, name->signature, *name->place ? "  // " : "",
                         folder ? folder + 1 : name->place, name->signature + head);
}

// A library may have a long comment on each of many overloads, so only the first of those is shown.
static char *describe(const QueryNames *names) {
  gsize count = names ? names->all->len : 0;
  if (count == 0)
    return NULL;
  g_autoptr(GString) text = g_string_new(NULL);
  g_autoptr(GString) shared = g_string_new(NULL);
  for (gsize i = 0; i < MIN(count, MOST_DECLARATIONS); i++) {
    const QueryName *name = &g_array_index(names->all, QueryName, i);
    add_signature(text, name);
    gboolean is_library = name->origin == COMPILER_FROM_LIBRARY;
    g_autofree char *comment =
        comment_to_plain_text(is_library && shared->len ? "" : name->comment);
    g_string_append(is_library ? shared : text, comment);
  }
  if (count > MOST_DECLARATIONS)
    g_string_append_printf(text, "and %zu more\n", count - MOST_DECLARATIONS);
  g_string_append(text, shared->str);
  return g_utf8_make_valid(text->str, -1);
}

static char *describe_word(Session *session, const char *code, gsize at) {
  gsize start = draft_word_start(code, at), end = draft_word_end(code, at);
  if (start == end || g_ascii_isdigit(code[start]))
    return NULL;
  g_autoptr(QueryNames) names = query_names(session, code, start, end, COMPILER_FIND_DECLARATIONS);
  gboolean is_qualified = start > 0 && strchr(".>:", code[start - 1]);
  if (!names || names->all->len > 0 || is_qualified || !strpbrk(code + end, ";{"))
    return describe(names);
  // The name may be declared right here, so look it up again as if it were used after the cell.
  g_autofree char *longer = g_strdup_printf("%s\n;%.*s", code, (int)(end - start), code + start);
  gsize size = strlen(longer);
  g_autoptr(QueryNames) later =
      query_names(session, longer, size - (end - start), size, COMPILER_FIND_DECLARATIONS);
  return describe(later);
}

// Moves back over space and over anything in angle brackets, as in `k<float><<<1, 32>>>`.
static gsize name_before(const char *code, gsize at) {
  for (guint depth = 0; at > 0; at--) {
    char c = code[at - 1];
    if (c == ';' || (depth == 0 && c != '>' && !g_ascii_isspace(c)))
      break;
    depth += (c == '>' && (at < 2 || code[at - 2] != '-')) - (c == '<');
  }
  return at;
}

static char *describe_callee(Session *session, const char *code, gsize at) {
  for (guint depth = 0; at > 0 && !strchr(";{}", code[at - 1]); at--) {
    gboolean opens_launch = at >= 3 && depth == 0 && g_str_has_prefix(code + at - 3, "<<<");
    if (opens_launch || (code[at - 1] == '(' && depth == 0))
      return describe_word(session, code, name_before(code, at - (opens_launch ? 3 : 1)));
    depth += (code[at - 1] == ')') - (code[at - 1] == '(');
  }
  return NULL;
}

char *declarations_describe(Session *session, const char *code, gsize cursor) {
  char *found = describe_word(session, code, cursor);
  gsize end = name_before(code, cursor);
  if (!found && end < cursor && code[cursor - 1] == '>')
    found = describe_word(session, code, end);
  return found ? found : describe_callee(session, code, cursor);
}
