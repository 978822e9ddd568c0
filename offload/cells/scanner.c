#include "offload/cells/scanner.h"

// What is known of the declaration or statement in progress, outside all brackets.
typedef struct {
  guint tokens;
  gboolean is_control;     // It starts with if, for, while or the like.
  gboolean is_declaration; // Two words in a row, or one that only a declaration has.
  gboolean is_type;        // struct, class, union or enum, and no parameter list since.
  gboolean has_value;      // An `=`.
  gboolean has_colon;      // A constructor's initialisers, perhaps.
  gboolean awaits_branch;  // It has an `if` or a `catch`.
  guint open_loops;        // Each `do` and `try` that still lacks its other half.
  gboolean in_head;        // Between a control word and the end of its parentheses.
  guint template_depth;
} Statement;

typedef enum { WORD = 256, KEYWORD, LITERAL, STEP, HEAD } Token; // Or a punctuation character.

struct TandemInput {
  gboolean in_comment, in_line_comment, in_directive;
  char quote;
  char raw_end[20]; // What closes the raw string that is open.
  guint depth, deepest;
  GArray *conditionals; // The depth at each open #if.
  Statement statement;
  gboolean has_code, is_ended, needs_more, was_command;
  int last; // Token.
};

TandemInput *scanner_new(void) {
  TandemInput *input = g_new0(TandemInput, 1);
  input->conditionals = g_array_new(FALSE, FALSE, sizeof(guint));
  input->is_ended = TRUE;
  input->last = ';';
  return input;
}

void scanner_free(TandemInput *input) {
  g_array_unref(input->conditionals);
  g_free(input);
}

typedef struct {
  const char *at, *end;
} Text;

static char peek(Text text, gsize offset) {
  return offset < (gsize)(text.end - text.at) ? text.at[offset] : '\0';
}

gboolean scanner_is_word_character(char c) {
  return g_ascii_isalnum(c) || c == '_' || c == '$' || c & 0x80;
}

static void skip_space(Text *text) {
  while (g_ascii_isspace(peek(*text, 0)))
    text->at++;
}

static Text take_word(Text *text) {
  Text word = {text->at, text->at};
  gboolean is_number = g_ascii_isdigit(peek(*text, 0));
  while (scanner_is_word_character(peek(*text, 0)) ||
         (is_number && (peek(*text, 0) == '.' || peek(*text, 0) == '\'')))
    word.end = ++text->at;
  return word;
}

// words is a list with a space after each.
static gboolean is_one_of(Text word, const char *words) {
  gsize length = word.end - word.at;
  for (; *words; words = strchr(words, ' ') + 1)
    if (strcspn(words, " ") == length && memcmp(words, word.at, length) == 0)
      return TRUE;
  return FALSE;
}

static void begin_token(TandemInput *input, gboolean extends) {
  if (input->is_ended && !extends && input->statement.open_loops == 0)
    input->statement = (Statement){0};
  input->is_ended = input->needs_more = FALSE;
  input->statement.tokens++;
}

static void note_word(TandemInput *input, Text word) {
  Statement *statement = &input->statement;
  gboolean was_ended = input->is_ended;
  begin_token(input, is_one_of(word, "else catch "));
  if (was_ended && statement->open_loops > 0 && is_one_of(word, "while catch "))
    statement->open_loops--;
  statement->open_loops += is_one_of(word, "do try ");
  if (is_one_of(word, "if catch "))
    statement->awaits_branch = TRUE;
  else if (is_one_of(word, "else "))
    statement->awaits_branch = FALSE;
  if (is_one_of(word, "if for while switch catch else do try ")) {
    statement->is_control = TRUE;
    statement->in_head = !is_one_of(word, "else do try ");
    input->last = KEYWORD;
  } else if (is_one_of(word, "sizeof alignof new delete throw not and or xor ")) {
    input->last = KEYWORD;
  } else if (is_one_of(word, "template namespace typedef using extern static inline const "
                             "constexpr struct class "
                             "union enum operator __global__ __device__ __host__ ")) {
    statement->is_declaration = TRUE;
    statement->is_type |=
        statement->template_depth == 0 && is_one_of(word, "struct class union enum ");
    input->last = is_one_of(word, "template ") ? HEAD : KEYWORD;
  } else {
    statement->is_declaration |= input->last == WORD && !was_ended;
    gboolean is_bare_type = statement->tokens == 1 &&
                            is_one_of(word, "void int float double bool char long unsigned auto ");
    input->last = is_one_of(word, "alignas __align__ __attribute__ ") ? KEYWORD : WORD;
    input->needs_more = is_bare_type;
  }
}

static void note_bracket(TandemInput *input, char c) {
  Statement *statement = &input->statement;
  if (strchr("([{", c)) {
    if (input->depth == 0) {
      statement->is_type &= c != '(' || input->last == KEYWORD;
      begin_token(input, c == '{' && statement->has_colon && input->last == '}');
    }
    input->depth++;
    input->deepest = MAX(input->deepest, input->depth);
  } else if (input->depth > 1) {
    input->depth--;
  } else {
    input->depth = 0;
    input->last = c == ')' && statement->in_head ? KEYWORD : c;
    statement->in_head = FALSE;
    input->is_ended =
        c == '}' && !statement->is_type && (statement->is_control || !statement->has_value);
  }
}

static void note_punctuation(TandemInput *input, char c, char next) {
  Statement *statement = &input->statement;
  begin_token(input, input->last == '}' && c == ',');
  if (c == '<' && (input->last == HEAD || statement->template_depth > 0))
    statement->template_depth++;
  else if (c == '>' && statement->template_depth > 0)
    statement->template_depth--;
  else if (c == '=' && statement->template_depth == 0 && input->last != KEYWORD && next != '(' &&
           next != '=')
    statement->has_value = TRUE;
  statement->has_colon |= c == ':' && input->last == ')';
  input->is_ended = c == ';';
  input->last = (c == '+' || c == '-') && input->last == c ? STEP : c;
}

// Skips to the end of the comment or string that is open, or of the line.
static void skip_text(TandemInput *input, Text *text) {
  if (input->quote) {
    while (text->at < text->end && *text->at != input->quote)
      text->at += *text->at == '\\' && text->at + 1 < text->end ? 2 : 1;
    if (text->at < text->end) {
      input->quote = '\0';
      text->at++;
    }
    return;
  }
  const char *closer = input->in_comment ? "*/" : input->raw_end;
  const char *found = input->in_line_comment
                          ? NULL
                          : memmem(text->at, text->end - text->at, closer, strlen(closer));
  text->at = found ? found + strlen(closer) : text->end;
  if (found) {
    input->in_comment = FALSE;
    input->raw_end[0] = '\0';
  }
}

static void open_raw_string(TandemInput *input, Text *text) {
  const char *open = memchr(text->at, '(', MIN(text->end - text->at, 18));
  if (!open)
    return;
  g_snprintf(input->raw_end, sizeof input->raw_end, ")%.*s\"", (int)(open - text->at - 1),
             text->at + 1);
  text->at = open + 1;
}

static void note_literal(TandemInput *input, gboolean counts) {
  if (counts) {
    begin_token(input, FALSE);
    input->last = LITERAL;
  }
}

static void scan_token(TandemInput *input, Text *text) {
  char c = *text->at, next = peek(*text, 1);
  gboolean counts = input->depth == 0 && !input->in_directive;
  if (c == '/' && (next == '/' || next == '*')) {
    *(next == '/' ? &input->in_line_comment : &input->in_comment) = TRUE;
    text->at += 2;
    return;
  }
  input->has_code = TRUE;
  if (scanner_is_word_character(c)) {
    Text word = take_word(text);
    gboolean is_raw = peek(*text, 0) == '"' && is_one_of(word, "R LR uR UR u8R ");
    if (is_raw)
      open_raw_string(input, text);
    if (is_raw || g_ascii_isdigit(c) || input->last == LITERAL)
      note_literal(input, counts);
    else if (counts)
      note_word(input, word);
    return;
  }
  text->at++;
  if (c == '"' || c == '\'') {
    input->quote = c;
    note_literal(input, counts);
  } else if (c && strchr("([{}])", c) && !input->in_directive) {
    note_bracket(input, c);
  } else if (counts && c != '\\') {
    note_punctuation(input, c, next);
  }
}

static void begin_directive(TandemInput *input, Text *text) {
  text->at++;
  skip_space(text);
  Text name = take_word(text);
  GArray *open = input->conditionals;
  input->in_directive = input->has_code = TRUE;
  if (is_one_of(name, "if ifdef ifndef "))
    g_array_append_val(open, input->depth);
  else if (open->len > 0 && is_one_of(name, "else elif elifdef elifndef "))
    input->depth =
        g_array_index(open, guint, open->len - 1); // Each branch may open the same brace.
  else if (open->len > 0 && is_one_of(name, "endif "))
    g_array_set_size(open, open->len - 1);
  skip_space(text);
  if (input->depth == 0 && is_one_of(name, "pragma "))
    input->needs_more = is_one_of(take_word(text), "unroll nounroll omp ");
  if (is_one_of(name, "include ") && peek(*text, 0) == '<')
    input->quote = '>';
}

static TandemInputState state_of(const TandemInput *input) {
  const Statement *statement = &input->statement;
  if (scanner_in_text(input) || input->in_directive || input->depth > 0 ||
      input->conditionals->len > 0)
    return TANDEM_INPUT_OPEN;
  if (!input->has_code)
    return TANDEM_INPUT_EMPTY;
  if (statement->open_loops > 0 || input->needs_more)
    return TANDEM_INPUT_UNFINISHED;
  if (input->is_ended)
    return statement->awaits_branch ? TANDEM_INPUT_AWAITING
           : input->last == ';'     ? TANDEM_INPUT_COMPLETE
                                    : TANDEM_INPUT_PLAUSIBLE;
  gboolean ends_operand = input->last == WORD || input->last == LITERAL || input->last == STEP ||
                          (input->last < WORD && input->last && strchr(")]}", input->last));
  return ends_operand && (!statement->is_declaration || statement->has_value)
             ? TANDEM_INPUT_PLAUSIBLE
             : TANDEM_INPUT_UNFINISHED;
}

// "?name" or "name?". After an operand, only the lack of spaces and colons tells the first from the
// middle of a conditional.
static gboolean is_question(const TandemInput *input, Text text) {
  gboolean leads = peek(text, 0) == '?';
  if (leads && input->is_ended)
    return TRUE;
  if (!leads && (input->has_code || text.at == text.end || text.end[-1] != '?'))
    return FALSE;
  while (text.at < text.end && (scanner_is_word_character(*text.at) || strchr("?.", *text.at) ||
                                (*text.at == ':' && peek(text, 1) == ':')))
    text.at += *text.at == ':' ? 2 : 1;
  return text.at == text.end;
}

static ScannerLine classify(const TandemInput *input, Text text) {
  TandemInputState state = state_of(input);
  if (state == TANDEM_INPUT_OPEN || state == TANDEM_INPUT_UNFINISHED)
    return SCANNER_CODE;
  gboolean has_form =
      peek(text, 0) == '%'
          ? g_ascii_isalpha(peek(text, 1))
          : is_question(input, text) || (!input->has_code && is_one_of(text, "quit exit "));
  if (!has_form)
    return SCANNER_CODE;
  return input->last == ';' ? SCANNER_COMMAND : SCANNER_EITHER;
}

// For a line of either kind, where no compiler is at hand to say whether the cell goes on. If it
// does, the compiler still decides what the line is.
static gboolean seems_to_continue(const TandemInput *input, Text text, gboolean is_indented) {
  const Statement *statement = &input->statement;
  text.at++;
  take_word(&text);
  gboolean is_spaced = g_ascii_isspace(peek(text, 0));
  skip_space(&text);
  char next = peek(text, 0);
  if (scanner_is_word_character(next) || next == '"' || next == '{' || (next == '?' && !is_spaced))
    return FALSE;
  if (!input->is_ended && (is_indented || statement->is_declaration))
    return TRUE;
  gboolean may_start_argument = strchr("-+*&(./~![:%?", next) && peek(text, 1) != ' ';
  return next && (!may_start_argument || (!input->is_ended && text.end[-1] == ';'));
}

static Text trimmed(const char *line, gsize size) {
  Text text = {line, line + size};
  while (text.end > text.at && g_ascii_isspace(text.end[-1]))
    text.end--;
  skip_space(&text);
  return text;
}

ScannerLine scanner_classify(const TandemInput *input, const char *line, size_t size) {
  return classify(input, trimmed(line, size));
}

static gboolean is_command(const TandemInput *input, const char *line, gsize size) {
  Text text = trimmed(line, size);
  ScannerLine kind = classify(input, text);
  return kind == SCANNER_COMMAND ||
         (kind == SCANNER_EITHER && !seems_to_continue(input, text, text.at > line));
}

TandemInputState scanner_add_code(TandemInput *input, const char *line, size_t size) {
  Text text = trimmed(line, size);
  gboolean is_spliced = text.at < text.end && text.end[-1] == '\\';
  input->was_command = FALSE;
  if (!scanner_in_text(input) && !input->in_directive && peek(text, 0) == '#')
    begin_directive(input, &text);
  for (; text.at < text.end; skip_space(&text))
    (scanner_in_text(input) ? skip_text : scan_token)(input, &text);
  if (!is_spliced) {
    input->in_directive &= input->in_comment;
    input->in_line_comment = FALSE;
    input->quote = '\0';
  }
  return state_of(input);
}

TandemInputState scanner_add(TandemInput *input, const char *line, size_t size) {
  if (!is_command(input, line, size))
    return scanner_add_code(input, line, size);
  input->statement = (Statement){0};
  input->has_code = input->is_ended = input->was_command = TRUE;
  input->last = ';';
  return TANDEM_INPUT_COMPLETE;
}

bool scanner_continues(const TandemInput *input, const char *line, size_t size) {
  Text text = trimmed(line, size);
  char c = peek(text, 0), next = peek(text, 1);
  if (text.at == text.end || (c == '/' && (next == '/' || next == '*')))
    return true;
  if (classify(input, text) != SCANNER_CODE)
    return !is_command(input, line, size);
  if (input->is_ended && scanner_is_word_character(c))
    return input->statement.awaits_branch && is_one_of(take_word(&text), "else catch ");
  if (input->is_ended)
    return input->last == '}' && (c == ';' || c == ',' || (c == '{' && input->statement.has_colon));
  // What could start a statement does so, unless it is spaced as an operator.
  return (c == '{' && input->last == ')') || (c == '-' && next == '>') ||
         (c == '&' && next == '&') || (c == '.' && !g_ascii_isdigit(next)) ||
         (c == ':' && next != ':') || (c && strchr(";,?=<>|^/", c)) ||
         (c && strchr("+-*&%", c) && next == ' ') || (c == '!' && next == '=');
}

gboolean scanner_was_command(const TandemInput *input) { return input->was_command; }

gboolean scanner_in_text(const TandemInput *input) {
  return input->in_comment || input->in_line_comment || input->quote || input->raw_end[0];
}

gboolean scanner_has_code(const TandemInput *input) { return input->has_code; }

guint scanner_deepest(const TandemInput *input) { return input->deepest; }
