#include "offload/commands/timing/ending.h"

#include "offload/cells/tokens.h"

// These start neither an expression with a value nor a variable's declaration.
#define OTHER_STARTS                                                                               \
  "if else for while do switch try break continue return goto throw delete asm using typedef "     \
  "struct class union enum namespace template static_assert void _Pragma { % #"

static gboolean starts_name(Token token) {
  return token_is(token, "::") ||
         (token.kind == TOKEN_IDENTIFIER && !token_is(token, "new sizeof not and or xor"));
}

// Returns the token after a name such as "std::vector<int>::iterator".
static Token skip_qualified_name(Token token) {
  do {
    if (token_is(token, "::"))
      token = token_next(token);
    if (token.kind == TOKEN_IDENTIFIER)
      token = token_next(token_term_end(token));
  } while (token_is(token, "::") && !token.follows_space);
  return token;
}

// Returns the name that a statement declares, or NULL. A declaration starts with two names or more.
// `a * b` is taken for a product, unless '=' follows.
static char *declared_variable(Token token) {
  Token last = token;
  guint names = 0;
  gboolean has_operator = FALSE;
  while (starts_name(token) || token_is(token, "* & &&")) {
    last = token;
    gboolean is_name = starts_name(token);
    names += is_name;
    has_operator |= !is_name;
    token = is_name ? skip_qualified_name(token) : token_next(token);
  }
  gboolean declares =
      names > 1 && last.kind == TOKEN_IDENTIFIER && (!has_operator || token_is(token, "="));
  return declares ? lexer_spelling(&last) : NULL;
}

typedef struct {
  Token first, last;
  gboolean has_equals; // It has an '=' outside all brackets.
} LastStatement;

static LastStatement find_last_statement(const char *line) {
  Token token = token_first(line);
  LastStatement statement = {.first = {.kind = TOKEN_END}, .last = {.end = token.start}};
  for (gboolean has_ended = TRUE; token.kind != TOKEN_END;) {
    Token last = token_group_end(token);
    if (!token_is(token, ";")) {
      if (has_ended)
        statement = (LastStatement){.first = token};
      statement.last = last;
      statement.has_equals |= token_is(token, "=");
    }
    has_ended = token_is(token, ";");
    token = token_next(last);
  }
  return statement;
}

StatementEnding ending_of(const char *line) {
  LastStatement statement = find_last_statement(line);
  StatementEnding ending = {.length = statement.last.end - line};
  if (statement.first.kind == TOKEN_END || token_is(statement.first, OTHER_STARTS))
    return ending;
  ending.variable = declared_variable(statement.first);
  // A statement that starts with one of these and declares no single name is a structured binding.
  ending.is_expression = !ending.variable && !token_is(statement.first, "auto const");
  // A declaration that ends in braces without an '=' may be a function's definition.
  if (token_is(statement.last, "}") && !statement.has_equals)
    g_clear_pointer(&ending.variable, g_free);
  return ending;
}

void ending_clear(StatementEnding *ending) { g_free(ending->variable); }
