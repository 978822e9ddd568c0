#include "offload/commands/timing/ending.h"

#include "offload/cells/words.h"
#include <string.h>

// Keywords that start neither an expression with a value nor a variable's declaration.
#define OTHER_WORDS                                                                                \
  " if else for while do switch try break continue return goto throw delete asm using typedef "    \
  "struct class union enum namespace template static_assert void _Pragma "
#define OPERATOR_WORDS " new sizeof not and or xor "

static gboolean is_one_of(const char *text, const char *words) {
  g_autofree char *word = g_strdup_printf(" %.*s ", (int)(words_name_end(text) - text), text);
  return strstr(words, word) != NULL;
}

// Skips a name such as "std::vector<int>::iterator".
static const char *skip_qualified_name(const char *at) {
  do
    at = words_skip_arguments(words_name_end(at + strspn(at, ":")));
  while (g_str_has_prefix(at, "::"));
  return at;
}

// A declaration starts with two names or more. `a * b` is taken for a product, unless '=' follows.
static void classify(const char *at, StatementEnding *ending) {
  const char *name = NULL;
  guint names = 0;
  gboolean has_operator = FALSE;
  while (!is_one_of(at, OPERATOR_WORDS)) {
    const char *end = skip_qualified_name(at);
    if (end == at && *at != '*' && *at != '&')
      break;
    has_operator |= end == at;
    names += end > at;
    name = end > at ? at : NULL;
    at = words_skip_space(MAX(end, at + 1));
  }
  if (names > 1 && name && (!has_operator || (at[0] == '=' && at[1] != '=')))
    ending->variable = g_strndup(name, words_name_end(name) - name);
  ending->is_expression = !ending->variable;
}

StatementEnding ending_of(const char *line) {
  const char *start = words_skip_space(line), *end = start;
  gboolean has_ended = FALSE;
  for (const char *at = start; *at; at = words_skip_space(words_token_end(at, TRUE))) {
    if (*at != ';') {
      start = has_ended ? at : start;
      end = words_token_end(at, TRUE);
    }
    has_ended = *at == ';';
  }
  StatementEnding ending = {.length = end - line};
  if (start == end || strchr("{%#", *start) || is_one_of(start, OTHER_WORDS))
    return ending;
  classify(start, &ending);
  // A structured binding, or a function's definition.
  if ((ending.is_expression && is_one_of(start, " auto const ")) ||
      (ending.variable && end[-1] == '}' && !memchr(start, '=', end - start))) {
    g_clear_pointer(&ending.variable, g_free);
    ending.is_expression = FALSE;
  }
  return ending;
}

void ending_clear(StatementEnding *ending) { g_free(ending->variable); }
