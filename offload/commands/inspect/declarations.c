#include "offload/commands/inspect/declarations.h"

#include "offload/cells/tokens.h"
#include "offload/commands/inspect/comment.h"
#include "offload/session/query.h"

enum { MOST_DECLARATIONS = 24, MOST_TOKENS_SEARCHED = 8192 };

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

// Whether the name is not written as a member, and a declaration could end after it.
static gboolean may_be_declared_here(const char *code, Token name) {
  Token token = token_first(code);
  gboolean is_member = FALSE;
  for (; token.start < name.start; token = token_next(token))
    is_member = token_is(token, ". -> ::");
  while (token.kind != TOKEN_END && !token_is(token, "; {"))
    token = token_next(token);
  return !is_member && token.kind != TOKEN_END;
}

static char *describe_name(Session *session, const char *code, Token name) {
  if (name.kind != TOKEN_IDENTIFIER)
    return NULL;
  gsize start = name.start - code, end = name.end - code;
  g_autoptr(QueryNames) names = query_names(session, code, start, end, COMPILER_FIND_DECLARATIONS);
  if (!names || names->all->len > 0 || !may_be_declared_here(code, name))
    return describe(names);
  // Look the name up again as if it were used after the cell.
  g_autofree char *longer = g_strdup_printf("%s\n;%.*s", code, (int)(end - start), name.start);
  gsize size = strlen(longer);
  g_autoptr(QueryNames) later =
      query_names(session, longer, size - (end - start), size, COMPILER_FIND_DECLARATIONS);
  return describe(later);
}

// Returns an array of the last tokens that start before the cursor, back to a semicolon or brace.
static GArray *tokens_before(const char *code, gsize cursor) {
  GArray *tokens = g_array_new(FALSE, FALSE, sizeof(Token));
  for (Token token = token_first(code); token.start < code + cursor; token = token_next(token)) {
    if (tokens->len == 2 * MOST_TOKENS_SEARCHED)
      g_array_remove_range(tokens, 0, MOST_TOKENS_SEARCHED);
    if (token_is(token, "; { }"))
      g_array_set_size(tokens, 0);
    else
      g_array_append_val(tokens, token);
  }
  return tokens;
}

// Returns the last of the first `count` tokens that is not in angle brackets, such as the `k` of
// `k<float><<<1, 32>>>`, or TOKEN_END.
static Token name_before(const GArray *tokens, guint count) {
  for (int depth = 0; count > 0; count--) {
    Token token = g_array_index(tokens, Token, count - 1);
    if (depth <= 0 && token_angle_change(token) >= 0)
      return token;
    depth = token_is(token, "<<<") ? 0 : depth - token_angle_change(token);
  }
  return (Token){.kind = TOKEN_END};
}

// Returns the name of the call or launch that is still open after the tokens, or TOKEN_END.
static Token find_callee(const GArray *tokens) {
  for (guint count = tokens->len, depth = 0; count > 0; count--) {
    Token token = g_array_index(tokens, Token, count - 1);
    if (depth == 0 && token_is(token, "( <<<"))
      return name_before(tokens, count - 1);
    depth += token_is(token, ")") - token_is(token, "(");
  }
  return (Token){.kind = TOKEN_END};
}

char *declarations_describe(Session *session, const char *code, gsize cursor) {
  char *found = describe_name(session, code, token_touching(code, cursor));
  if (found)
    return found;
  g_autoptr(GArray) tokens = tokens_before(code, cursor);
  Token last = tokens->len ? g_array_index(tokens, Token, tokens->len - 1) : (Token){0};
  if (token_angle_change(last) < 0 && last.end >= code + cursor)
    found = describe_name(session, code, name_before(tokens, tokens->len));
  return found ? found : describe_name(session, code, find_callee(tokens));
}
