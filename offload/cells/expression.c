#include "offload/cells/expression.h"

#include "base/util/error.h"
#include "offload/cells/scanner.h"

// Whether the tokens from open to close have the form of "(float *)" or "(unsigned int)".
static bool is_cast(Token open, Token close) {
  if (!token_is(open, "(") || !token_is(close, ")"))
    return false;
  bool is_arithmetic = true, is_pointer = false, is_empty = true;
  for (Token token = token_next(open); token.start < close.start; token = token_next(token)) {
    is_arithmetic &= token_is(token, "unsigned int long size_t float double");
    is_pointer = token_is(token, "*");
    is_empty = false;
  }
  return is_pointer || (is_arithmetic && !is_empty);
}

static bool starts_operand(Token token) {
  return token.kind == TOKEN_IDENTIFIER || token_is_literal(token) || token_is(token, "( ::");
}

// An operator is taken to be unary if no space separates it from an operand after it.
static bool starts_expression(Token token) {
  if (!token_is(token, "- + * & ~ !"))
    return starts_operand(token);
  Token next = token_next(token);
  return !next.follows_space && starts_operand(next);
}

const char *expression_end(Token first) {
  const char *end = first.start;
  bool is_whole = false;
  for (Token token = first; token.kind != TOKEN_END && !token_is(token, ",");) {
    if (is_whole && token.follows_space && starts_expression(token))
      break;
    Token last = token_term_end(token);
    if (token_is(token, "::") || (!is_whole && is_cast(token, last)))
      is_whole = false;
    else if (!token_is(token, "++ --"))
      is_whole = starts_operand(token) || token_is(token, "[ {");
    end = last.end;
    token = token_next(last);
  }
  return end;
}

gboolean expression_check_closed(const char *line, GError **error) {
  g_autoptr(TandemInput) input = scanner_new();
  return scanner_add(input, line, strlen(line)) != TANDEM_INPUT_OPEN ||
         error_set(error, "a bracket is not closed, and a command ends with its line");
}
