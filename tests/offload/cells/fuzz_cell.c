// Fuzzes the cell splitter and the command parser. Beyond not crashing, splitting must lose
// nothing: every line comes out in order, as code or as a command that knows its line. Lexing
// a line at a time must find what lexing the whole text finds, and spans must not overlap.
#include "offload/cells/cell.h"
#include "offload/cells/draft.h"
#include "offload/cells/highlight.h"
#include "offload/cells/line_lexer.h"
#include "offload/cells/scanner.h"

static gboolean ends_part(const char *command) { return *command == 'u' || *command == 'w'; }

static gboolean is_valid(const Command *command) { return *command->name != 'x'; }

static GArray *split(const char *text) {
  g_autoptr(GHashTable) decided = g_hash_table_new(NULL, NULL);
  return cell_split(text, 1, &(CellRules){ends_part, is_valid, decided}, NULL);
}

static void check_command(const Command *command, const char *line) {
  g_assert_true(*command->name && !strpbrk(command->name, " \t\n"));
  g_assert_nonnull(strstr(line, command->name));
  g_assert_nonnull(strstr(line, command->argument));
}

// The text has no carriage return and no byte-order mark, so that its lines are easy to count.
static void check_split(const char *text) {
  g_autoptr(GArray) parts = split(text);
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  g_autoptr(GString) joined = g_string_new(NULL);
  guint count = g_strv_length(lines);
  gboolean ends_with_command = FALSE;
  for (guint i = 0; parts && i < parts->len; i++) {
    const Part *part = &g_array_index(parts, Part, i);
    g_string_append(joined, part->code->str);
    for (guint c = 0; c < part->commands->len; c++) {
      const Command *command = &g_array_index(part->commands, Command, c);
      g_assert_true(command->line >= part->line && command->line <= count);
      check_command(command, lines[command->line - 1]);
      *lines[command->line - 1] = '\0';
      ends_with_command = command->line == count;
    }
  }
  g_autofree char *code = g_strjoinv("\n", lines);
  g_autofree char *expected = g_strconcat(code, ends_with_command ? "\n" : "", NULL);
  g_assert_true(!parts || g_str_equal(joined->str, expected));
}

// Describes each token that has to be on one logical line. A comment or a raw string is left out,
// because lexing by lines reports it once for each line.
static void describe_token(const Token *token, void *description) {
  if (token->kind != TOKEN_COMMENT && token->kind != TOKEN_RAW_STRING)
    g_string_append_printf(description, "%d %d %.*s\n", token->kind, token->place,
                           (int)(token->end - token->start), token->start);
}

static void check_lexing_by_lines(const char *text) {
  g_autofree char *ended = g_strconcat(text, "\n\n", NULL);
  g_autoptr(GString) whole = g_string_new(NULL);
  for (Token token = token_first(ended); token.kind != TOKEN_END; token = token_next(token)) {
    // After a malformed raw string Clang skips to any later quote, but lexing by lines does not.
    if (token.kind == TOKEN_RAW_STRING && token.is_unterminated)
      return;
    describe_token(&token, whole);
  }
  g_autoptr(GString) by_lines = g_string_new(NULL);
  LineLexer lexer = line_lexer_new();
  for (const char *line = ended; *line; line += cell_line_length(line))
    line_lexer_add(&lexer, line, cell_line_length(line), describe_token, by_lines);
  line_lexer_clear(&lexer);
  g_assert_cmpstr(by_lines->str, ==, whole->str);
}

static void check_spans(const char *text) {
  g_autoptr(GArray) spans = highlight_cell(text, ends_part);
  gsize end = 0;
  for (guint i = 0; i < spans->len; i++) {
    TandemSpan span = g_array_index(spans, TandemSpan, i);
    g_assert_true(end <= span.start && span.start < span.end);
    end = span.end;
  }
  g_assert_true(end <= strlen(text));
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  g_autoptr(TandemInput) input = scanner_new();
  for (size_t start = 0, end = 0; start < size; start = end) {
    const char *newline = memchr(data + start, '\n', size - start);
    end = newline ? (size_t)(newline + 1 - data) : size;
    scanner_continues(input, data + start, end - start);
    scanner_add(input, data + start, end - start);
  }
  g_autofree char *text = g_strndup(data, size);
  G_GNUC_UNUSED g_autoptr(GArray) parts = split(text);
  g_auto(Draft) draft = {0};
  draft_read(&draft, text, size / 2);
  check_spans(text);
  check_split(g_strdelimit(text, "\r\xef", ' '));
  check_lexing_by_lines(text);
  return 0;
}
