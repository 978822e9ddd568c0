#include "offload/cells/tokens.h"

Token token_before(const char *text, gsize size) {
  return (Token){.start = text, .end = text, .text_end = text + size, .starts_line = true};
}

Token token_first(const char *text) { return token_next(token_before(text, strlen(text))); }

Token token_next(Token token) {
  bool starts_line = false;
  do {
    token = lexer_next(&token);
    starts_line |= token.starts_line;
  } while (token.kind == TOKEN_COMMENT);
  token.starts_line = starts_line;
  return token;
}

Token token_next_from(Token token, const char *position) {
  return token_next(
      (Token){.start = position, .end = position, .text_end = token.text_end, .place = PLACE_CODE});
}

Token token_touching(const char *text, gsize offset) {
  const char *at = text + offset;
  Token token = token_before(text, strlen(text));
  Token found = {.start = at, .end = at, .text_end = token.text_end};
  while ((token = lexer_next(&token)).kind != TOKEN_END && token.start <= at)
    if (token.end >= at && token.kind != TOKEN_PUNCTUATOR && token.kind != TOKEN_UNKNOWN &&
        found.kind != TOKEN_IDENTIFIER)
      found = token;
  return found;
}

static bool is_listed(const char *spelling, gsize size, const char *list) {
  while (*list) {
    const char *end = list;
    while (*end && *end != ' ')
      end++;
    if ((gsize)(end - list) == size && memcmp(list, spelling, size) == 0)
      return true;
    list = *end ? end + 1 : end;
  }
  return false;
}

bool token_is(Token token, const char *spellings) {
  if (token.punctuator)
    return is_listed(token.punctuator, strlen(token.punctuator), spellings);
  if (token.kind != TOKEN_IDENTIFIER)
    return false;
  if (!token.has_splice)
    return is_listed(token.start, token.end - token.start, spellings);
  g_autofree char *spelling = lexer_spelling(&token);
  return is_listed(spelling, strlen(spelling), spellings);
}

bool token_is_string(Token token) {
  return token.kind == TOKEN_STRING || token.kind == TOKEN_RAW_STRING;
}

bool token_is_literal(Token token) {
  return token.kind == TOKEN_NUMBER || token.kind == TOKEN_CHARACTER || token_is_string(token);
}

bool token_is_in_directive(Token token) {
  return token.place != PLACE_LINE_START && token.place != PLACE_CODE;
}

bool token_ends_with_equals(Token token) {
  return token.punctuator && g_str_has_suffix(token.punctuator, "=");
}

int token_bracket_change(Token token) {
  switch (token.punctuator ? *token.punctuator : '\0') {
  case '(':
  case '[':
  case '{':
    return 1;
  case ')':
  case ']':
  case '}':
    return -1;
  default:
    return 0;
  }
}

int token_angle_change(Token token) {
  return token_is(token, "> >> >>>") ? -(int)strlen(token.punctuator) : token_is(token, "<");
}

Token token_group_end(Token token) {
  for (int depth = token_bracket_change(token); depth > 0; depth += token_bracket_change(token)) {
    Token next = token_next(token);
    if (next.kind == TOKEN_END)
      break;
    token = next;
  }
  return token;
}

Token token_term_end(Token token) {
  if (token.kind != TOKEN_IDENTIFIER)
    return token_group_end(token);
  Token next = token_next(token);
  if (!token_is(next, "<") || next.follows_space)
    return token;
  for (int depth = 0; next.kind != TOKEN_END; next = token_next(token_group_end(next)))
    if ((depth += token_angle_change(next)) <= 0)
      return depth == 0 ? next : token;
  return token;
}
