#include "offload/cells/words.h"

#include "base/util/error.h"
#include "offload/cells/scanner.h"
#include <string.h>

static gboolean is_in_word(char c) {
  return g_ascii_isalnum(c) || c == '_' || c == '$' || c & 0x80;
}

const char *words_name_end(const char *text) {
  if (!g_ascii_isdigit(*text))
    while (is_in_word(*text))
      text++;
  return text;
}

static gboolean is_comment(const char *text) {
  return text[0] == '/' && (text[1] == '/' || text[1] == '*');
}

static const char *plain_token_end(const char *text) {
  const char *end = text + 1;
  if (is_comment(text)) {
    end = text[1] == '*' ? strstr(text + 2, "*/") : NULL;
    return end ? end + 2 : text + strlen(text);
  }
  if (*text == '"' || *text == '\'') {
    while (*end && *end != *text)
      end += *end == '\\' && end[1] ? 2 : 1;
    return end + (*end != '\0');
  }
  if (g_ascii_isdigit(*text)) {
    while (is_in_word(*end) || *end == '\'' || (*end == '.' && end[1] != '.' && end[-1] != '.'))
      end++;
    return end;
  }
  return *text && !is_in_word(*text) ? end : words_name_end(text);
}

const char *words_token_end(const char *text, gboolean skips_brackets) {
  int depth = 0;
  do {
    if (skips_brackets && *text)
      depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
    text = plain_token_end(text);
  } while (depth > 0 && *text);
  return text;
}

const char *words_skip_space(const char *text) {
  while (g_ascii_isspace(*text) || is_comment(text))
    text = plain_token_end(text);
  return text;
}

const char *words_skip_arguments(const char *text) {
  if (text[0] != '<' || text[1] == '<' || text[1] == '=')
    return text;
  int depth = 0;
  for (const char *at = text; *at; at = words_token_end(at, TRUE))
    if ((depth += (*at == '<') - (*at == '>' && at[-1] != '-')) == 0)
      return at + 1;
  return text;
}

// Such as "(float *)" or "(int)".
static gboolean is_cast(const char *start, const char *end) {
  if (*start != '(')
    return FALSE;
  g_autofree char *inside = g_strndup(start + 1, end - start - 1);
  return g_regex_match_simple("\\*\\s*\\)$|^(unsigned|int|long|size_t|float|double|\\s)++\\)$",
                              inside, 0, 0);
}

static gboolean starts_operand(const char *text) {
  return is_in_word(*text) || *text == '(' || *text == '"' || *text == '\'' ||
         (*text == '.' && g_ascii_isdigit(text[1])) || g_str_has_prefix(text, "::");
}

static gboolean starts_expression(const char *text) {
  return starts_operand(text) || (*text && strchr("-+*&~!", *text) && starts_operand(text + 1));
}

const char *words_expression_end(const char *text) {
  const char *end = text;
  gboolean is_whole = FALSE;
  for (const char *at = text; *at && *at != ','; at = words_skip_space(end)) {
    if (is_whole && at > end && starts_expression(at))
      break;
    end = words_token_end(at, TRUE);
    is_whole = (starts_operand(at) && *at != ':' && !(!is_whole && is_cast(at, end))) ||
               *at == '[' || *at == '{';
    if (words_name_end(at) > at)
      end = words_skip_arguments(end);
  }
  return end;
}

gboolean words_check_closed(const char *line, GError **error) {
  TandemInput *input = scanner_new();
  TandemInputState state = scanner_add(input, line, strlen(line));
  scanner_free(input);
  return state != TANDEM_INPUT_OPEN ||
         error_set(error, "a bracket is not closed, and a command ends with its line");
}
