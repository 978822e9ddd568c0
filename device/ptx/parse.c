// A recursive-descent parser for inline PTX. It has no separate lexer, because tokens depend on
// their context ("1d" can be a modifier, and "|" can join two results). The first error moves the
// cursor to the end of the text, which ends every loop without further checks.
#include "base/util/error.h"
#include "device/ptx/syntax.h"

#include <string.h>

enum { DEPTH_LIMIT = 32, REGISTER_RANGE_LIMIT = 4096 };

typedef struct {
  PtxSyntax *syntax;
  const char *cursor;
  const PtxStatement *scope;
  int depth;
  GError *error;
} Parser;

static void fail(Parser *parser, const char *expected) {
  if (!parser->error) {
    int length = (int)MIN(strcspn(parser->cursor, ";\n"), 24);
    g_autofree char *near = g_utf8_make_valid(parser->cursor, length);
    error_set(&parser->error, "inline PTX: expected %s before '%s'", expected, near);
  }
  parser->cursor += strlen(parser->cursor);
}

// Skips white space and comments, and returns the next character.
static char peek(Parser *parser) {
  for (;;) {
    const char *at = parser->cursor, *end = NULL;
    if (g_ascii_isspace(*at))
      parser->cursor++;
    else if (g_str_has_prefix(at, "//"))
      parser->cursor += strcspn(at, "\n");
    else if (g_str_has_prefix(at, "/*") && (end = strstr(at + 2, "*/")))
      parser->cursor = end + 2;
    else
      return *at;
  }
}

static gboolean accept(Parser *parser, const char *token) {
  peek(parser);
  if (!g_str_has_prefix(parser->cursor, token))
    return FALSE;
  parser->cursor += strlen(token);
  return TRUE;
}

static void expect(Parser *parser, const char *token) {
  if (accept(parser, token))
    return;
  g_autofree char *quoted = g_strdup_printf("'%s'", token);
  fail(parser, quoted);
}

static gboolean starts_name(char letter) {
  return g_ascii_isalpha(letter) || letter == '_' || letter == '$' || letter == '%';
}

// Reads letters and digits. The `extra` characters are also allowed after the first character.
static const char *read_word(Parser *parser, const char *extra) {
  char first = peek(parser);
  if (!starts_name(first) && !g_ascii_isdigit(first)) {
    fail(parser, "a name");
    return "";
  }
  const char *start = parser->cursor++;
  while (*parser->cursor && (g_ascii_isalnum(*parser->cursor) || strchr(extra, *parser->cursor)))
    parser->cursor++;
  return g_string_chunk_insert_len(parser->syntax->names, start, parser->cursor - start);
}

static guint64 read_digits(Parser *parser, guint base) {
  char *end = NULL;
  guint64 value = g_ascii_strtoull(parser->cursor, &end, base);
  if (end == parser->cursor)
    fail(parser, "a number");
  else
    parser->cursor = end + (*end == 'U');
  return value;
}

static guint64 read_expression(Parser *parser, gsize level);

static guint64 read_term(Parser *parser) {
  guint64 value = 0;
  if (++parser->depth > DEPTH_LIMIT)
    fail(parser, "a simpler expression");
  else if (accept(parser, "-"))
    value = -read_term(parser);
  else if (accept(parser, "~"))
    value = ~read_term(parser);
  else if (accept(parser, "+"))
    value = read_term(parser);
  else if (accept(parser, "(")) {
    value = read_expression(parser, 0);
    expect(parser, ")");
  } else if (accept(parser, "WARP_SZ"))
    value = 32;
  else
    value = read_digits(parser, accept(parser, "0b") ? 2 : 0);
  parser->depth--;
  return value;
}

static guint64 apply(Parser *parser, char operation, guint64 left, guint64 right) {
  switch (operation) {
  case '|':
    return left | right;
  case '^':
    return left ^ right;
  case '&':
    return left & right;
  case '<':
    return right < 64 ? left << right : 0;
  case '>':
    return (guint64)((gint64)left >> MIN(right, 63));
  case '+':
    return left + right;
  case '-':
    return left - right;
  case '*':
    return left * right;
  default:
    if (right == 0)
      fail(parser, "a divisor other than 0");
    return right == 0 || right == G_MAXUINT64 ? -left : (guint64)((gint64)left / (gint64)right);
  }
}

// Evaluates an expression of C's integer operators. Level 0 has the lowest precedence.
static guint64 read_expression(Parser *parser, gsize level) {
  static const char *const levels[][2] = {{"|"},        {"^"},      {"&"},
                                          {"<<", ">>"}, {"+", "-"}, {"*", "/"}};
  if (level == G_N_ELEMENTS(levels))
    return read_term(parser);
  guint64 value = read_expression(parser, level + 1);
  for (;;) {
    const char *token = levels[level][0];
    if (!accept(parser, token) && !((token = levels[level][1]) && accept(parser, token)))
      return value;
    value = apply(parser, *token, value, read_expression(parser, level + 1));
  }
}

static PtxOperand *operand_new(Parser *parser, PtxOperandKind kind) {
  PtxOperand *operand = g_new0(PtxOperand, 1);
  operand->kind = kind;
  operand->parts = kind >= PTX_VECTOR ? g_ptr_array_new() : NULL;
  g_ptr_array_add(parser->syntax->operands, operand);
  return operand;
}

static PtxOperand *read_number(Parser *parser) {
  PtxOperand *number = operand_new(parser, PTX_INTEGER);
  gboolean is_negative = peek(parser) == '-';
  const char *digits = parser->cursor + is_negative;
  char after = digits[strspn(digits, "0123456789")];
  if (digits[0] == '0' && digits[1] && strchr("fFdD", digits[1])) {
    number->kind = g_ascii_tolower(digits[1]) == 'f' ? PTX_SINGLE : PTX_DOUBLE;
    parser->cursor = digits + 2;
    number->value = read_digits(parser, 16);
    number->value ^= (guint64)is_negative << (number->kind == PTX_SINGLE ? 31 : 63);
  } else if (g_ascii_isdigit(*digits) && after && strchr(".eE", after)) {
    double real = g_ascii_strtod(parser->cursor, (char **)&parser->cursor);
    number->kind = PTX_DOUBLE;
    memcpy(&number->value, &real, sizeof real);
  } else {
    number->value = read_expression(parser, 0);
  }
  return number;
}

static PtxOperand *read_scalar(Parser *parser) {
  gboolean is_negated = accept(parser, "!");
  if (!is_negated && (!starts_name(peek(parser)) || g_str_has_prefix(parser->cursor, "WARP_SZ")))
    return read_number(parser);
  PtxOperand *operand = operand_new(parser, PTX_NAME);
  operand->is_negated = is_negated;
  operand->name = read_word(parser, "_$.");
  return operand;
}

static PtxOperand *read_value(Parser *parser) {
  if (!accept(parser, "{"))
    return read_scalar(parser);
  PtxOperand *vector = operand_new(parser, PTX_VECTOR);
  do
    g_ptr_array_add(vector->parts, read_scalar(parser));
  while (accept(parser, ","));
  expect(parser, "}");
  return vector;
}

static PtxOperand *read_address(Parser *parser) {
  PtxOperand *address = operand_new(parser, PTX_ADDRESS);
  g_ptr_array_add(address->parts, read_scalar(parser));
  if (peek(parser) == '+' || peek(parser) == '-')
    address->value = read_expression(parser, 0);
  while (accept(parser, ","))
    g_ptr_array_add(address->parts, read_value(parser));
  expect(parser, "]");
  return address;
}

static PtxOperand *read_operand(Parser *parser) {
  if (accept(parser, "["))
    return read_address(parser);
  PtxOperand *first = read_value(parser);
  if (!accept(parser, "|"))
    return first;
  PtxOperand *pair = operand_new(parser, PTX_PAIR);
  g_ptr_array_add(pair->parts, first);
  g_ptr_array_add(pair->parts, read_scalar(parser));
  return pair;
}

static void read_modifiers(Parser *parser, PtxStatement *statement) {
  while (accept(parser, "."))
    g_ptr_array_add(statement->modifiers, (char *)read_word(parser, "_:"));
}

static void add_name(Parser *parser, PtxStatement *declaration, const char *name) {
  PtxOperand *operand = operand_new(parser, PTX_NAME);
  operand->name = g_string_chunk_insert(parser->syntax->names, name);
  g_ptr_array_add(declaration->operands, operand);
}

// "r<3>" stands for r0, r1 and r2.
static void read_declared_names(Parser *parser, PtxStatement *declaration) {
  const char *name = read_word(parser, "_$");
  if (!accept(parser, "<")) {
    add_name(parser, declaration, name);
    return;
  }
  guint64 count = read_digits(parser, 10);
  if (count > REGISTER_RANGE_LIMIT)
    fail(parser, "fewer registers");
  for (guint i = 0; i < count && !parser->error; i++) {
    g_autofree char *numbered = g_strdup_printf("%s%u", name, i);
    add_name(parser, declaration, numbered);
  }
  expect(parser, ">");
}

static void read_declaration(Parser *parser, PtxStatement *statement) {
  statement->kind = PTX_DECLARATION;
  statement->name = ".reg";
  // A pragma is only a hint to ptxas, so it becomes an empty declaration.
  if (accept(parser, ".pragma")) {
    parser->cursor += strcspn(parser->cursor, ";");
  } else {
    expect(parser, ".reg");
    read_modifiers(parser, statement);
    do
      read_declared_names(parser, statement);
    while (accept(parser, ","));
  }
  expect(parser, ";");
}

static void read_instruction_or_label(Parser *parser, PtxStatement *statement) {
  if (accept(parser, "@"))
    statement->guard = read_scalar(parser);
  statement->name = read_word(parser, "_$");
  if (!statement->guard && accept(parser, ":")) {
    statement->kind = PTX_LABEL;
    return;
  }
  read_modifiers(parser, statement);
  if (peek(parser) != ';') {
    do
      g_ptr_array_add(statement->operands, read_operand(parser));
    while (accept(parser, ","));
  }
  expect(parser, ";");
}

static void read_statement(Parser *parser) {
  PtxStatement *statement = g_new0(PtxStatement, 1);
  statement->modifiers = g_ptr_array_new();
  statement->operands = g_ptr_array_new();
  statement->scope = parser->scope;
  g_ptr_array_add(parser->syntax->statements, statement);
  if (accept(parser, "{")) {
    statement->kind = PTX_OPEN;
    parser->scope = statement;
  } else if (accept(parser, "}")) {
    statement->kind = PTX_CLOSE;
    parser->scope = parser->scope ? parser->scope->scope : NULL;
  } else if (peek(parser) == '.') {
    read_declaration(parser, statement);
  } else {
    read_instruction_or_label(parser, statement);
  }
}

static void statement_free(void *data) {
  PtxStatement *statement = data;
  g_ptr_array_unref(statement->modifiers);
  g_ptr_array_unref(statement->operands);
  g_free(statement);
}

static void operand_free(void *data) {
  PtxOperand *operand = data;
  g_clear_pointer(&operand->parts, g_ptr_array_unref);
  g_free(operand);
}

PtxSyntax *ptx_parse(const char *text, GError **error) {
  g_autoptr(PtxSyntax) syntax = g_new(PtxSyntax, 1);
  syntax->statements = g_ptr_array_new_with_free_func(statement_free);
  syntax->operands = g_ptr_array_new_with_free_func(operand_free);
  syntax->names = g_string_chunk_new(256);
  Parser parser = {.syntax = syntax, .cursor = text};
  while (peek(&parser))
    if (!accept(&parser, ";"))
      read_statement(&parser);
  if (!parser.error)
    return g_steal_pointer(&syntax);
  g_propagate_error(error, parser.error);
  return NULL;
}

void ptx_syntax_free(PtxSyntax *syntax) {
  g_ptr_array_unref(syntax->statements);
  g_ptr_array_unref(syntax->operands);
  g_string_chunk_free(syntax->names);
  g_free(syntax);
}
