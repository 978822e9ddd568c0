#include "apps/tandem/prompt.h"

#include "apps/tandem/editor/editor.h"
#include "apps/tandem/editor/screen.h"
#include "apps/tandem/output.h"
#include "apps/tandem/recovery.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

// When a cell from a pipe is complete but could be extended, this is how long to wait for the next
// line. A writer that waits for the result before it writes more is delayed by no more than this.
enum { AWAITING_MILLISECONDS = 1000, PLAUSIBLE_MILLISECONDS = 50 };

typedef struct {
  Session *session;
  Lines lines;
  CellHistory *history; // NULL unless standard input is a terminal.
  // The cell that is being collected.
  TandemInput *input;
  TandemInputState state;
  GString *text;
  guint first_line;
  // The tail is the lines after the last line that had code. If the tail is a comment and another
  // cell follows, the comment documents that cell and is moved to it.
  TandemInput *tail;
  gsize tail_start;
  guint tail_line;
  gboolean tail_is_comment;
} Prompt;

static void begin_tail(Prompt *prompt) {
  g_clear_pointer(&prompt->tail, tandem_input_free);
  prompt->tail = tandem_input_new();
  prompt->tail_start = prompt->text->len;
  prompt->tail_line = prompt->session->status.line + 1;
  prompt->tail_is_comment = FALSE;
}

static void clear(Prompt *prompt) {
  g_clear_pointer(&prompt->input, tandem_input_free);
  prompt->input = tandem_input_new();
  prompt->state = TANDEM_INPUT_EMPTY;
  g_string_truncate(prompt->text, 0);
  begin_tail(prompt);
}

static void submit(Prompt *prompt) {
  Session *session = prompt->session;
  gboolean is_terminal = prompt->history != NULL;
  if (is_terminal) // Save the cell first, since running it may crash.
    cell_history_add(prompt->history, prompt->text->str);
  if (strlen(prompt->text->str) != prompt->text->len) {
    fprintf(
        stderr,
        "<stdin>:%u: error: the input has NUL bytes, so it is binary or UTF-16; send UTF-8 text\n",
        prompt->first_line);
    session->status.has_failed = session->is_over = TRUE;
  } else if (prompt->state != TANDEM_INPUT_EMPTY) {
    g_autofree char *name =
        is_terminal ? g_strdup_printf("<cell %u>", ++session->status.cell) : g_strdup("<stdin>");
    const TandemResult *result =
        recovery_evaluate(session, prompt->text->str, name, is_terminal ? 1 : prompt->first_line,
                          is_terminal ? 0 : TANDEM_DEFER_MAIN);
    // At a terminal, exit ends only the cell. Error-checking macros often call it, and the user
    // would lose every definition.
    if (is_terminal && result->status == TANDEM_EXITED)
      fprintf(stderr, "note: exit(%d) ended the cell; %%quit leaves\n", result->exit_status);
    else
      session_record(session, result);
    // The end of an oversized cell is unknown, so the rest of the input cannot be split into cells.
    session->is_over |= prompt->text->len > TANDEM_MAX_CELL_BYTES;
  }
  clear(prompt);
}

// Submits the cell when the next line starts another, and keeps a trailing comment for that next
// cell.
static void submit_without_comment(Prompt *prompt) {
  if (!prompt->tail_is_comment || memchr(prompt->text->str, '\0', prompt->text->len)) {
    submit(prompt);
    return;
  }
  g_autofree char *comment = g_strdup(prompt->text->str + prompt->tail_start);
  guint line = prompt->tail_line;
  g_string_truncate(prompt->text, prompt->tail_start);
  submit(prompt);
  g_string_assign(prompt->text, comment);
  prompt->first_line = line;
  begin_tail(prompt);
}

static void cancel(Prompt *prompt) {
  cell_history_add(prompt->history, prompt->text->str);
  clear(prompt);
}

// Returns how many milliseconds to wait for another line before running the cell, or -1 for no
// limit.
static int next_line_timeout(const Prompt *prompt) {
  gboolean is_terminal = prompt->history != NULL;
  if (prompt->state == TANDEM_INPUT_AWAITING)
    return is_terminal ? -1 : AWAITING_MILLISECONDS;
  if (prompt->state == TANDEM_INPUT_PLAUSIBLE)
    return is_terminal ? 0 : PLAUSIBLE_MILLISECONDS;
  return -1;
}

// Returns whether the collected cell ends before this line. At a terminal, a blank line ends it.
static gboolean ends_before(const Prompt *prompt, const char *line, gsize size) {
  if (prompt->state == TANDEM_INPUT_OPEN || prompt->state == TANDEM_INPUT_EMPTY)
    return FALSE;
  if (prompt->history && strspn(line, " \t\r\n") >= size)
    return TRUE;
  return prompt->state != TANDEM_INPUT_UNFINISHED &&
         !tandem_input_continues(prompt->input, line, size);
}

static void add_line(Prompt *prompt, const char *line, gsize size) {
  guint number = ++prompt->session->status.line;
  gsize bom_size = number == 1 && size >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  if (prompt->text->len == 0)
    prompt->first_line = number;
  g_string_append_len(prompt->text, line + bom_size, (gssize)(size - bom_size));
  prompt->state = tandem_input_add(prompt->input, line + bom_size, size - bom_size);
  prompt->tail_is_comment =
      tandem_input_add(prompt->tail, line + bom_size, size - bom_size) == TANDEM_INPUT_EMPTY;
  gboolean is_blank = strspn(line, " \t\r\n") >= size;
  if (prompt->state != TANDEM_INPUT_OPEN && (is_blank || !prompt->tail_is_comment))
    begin_tail(prompt);
  lines_take(&prompt->lines, size);
  if (prompt->state == TANDEM_INPUT_COMPLETE || (prompt->state == TANDEM_INPUT_EMPTY && is_blank) ||
      prompt->text->len > TANDEM_MAX_CELL_BYTES)
    submit(prompt);
  else if (prompt->history)
    cell_history_save_partial(prompt->history, prompt->text->str);
}

static LineStatus take_line(Prompt *prompt) {
  const char *line = NULL, *shown = prompt->text->len ? NEXT_PROMPT : FIRST_PROMPT;
  gsize size = 0;
  LineStatus status = lines_peek(&prompt->lines, prompt->history ? shown : NULL,
                                 next_line_timeout(prompt), &line, &size);
  if (status == LINE_CANCELLED)
    cancel(prompt);
  else if (status != LINE_READY)
    submit(prompt);
  else if (ends_before(prompt, line, size))
    submit_without_comment(prompt);
  else
    add_line(prompt, line, size);
  return status;
}

static LineStatus take_cell(Prompt *prompt, Editor *editor) {
  LineStatus status = editor_read(editor, prompt->text);
  prompt->state = prompt->text->len > 0 ? TANDEM_INPUT_COMPLETE : TANDEM_INPUT_EMPTY;
  (status == LINE_READY ? submit : cancel)(prompt);
  return status;
}

static void ignore_signal(G_GNUC_UNUSED int signal) {}

void prompt_run(Session *session) {
  gboolean is_terminal = isatty(STDIN_FILENO);
  Prompt prompt = {.session = session,
                   .lines = {.input = session->input},
                   .history = is_terminal ? cell_history_open() : NULL,
                   .text = g_string_new(NULL)};
  clear(&prompt);
  int terminal = isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO;
  Editor *editor = editor_new(&(EditorOptions){.interpreter = session->interpreter,
                                               .input = session->input,
                                               .history = prompt.history,
                                               .terminal = terminal,
                                               .has_color = output_has_color(terminal)});
  if (is_terminal) // Between cells, Ctrl-C only cancels what is being typed.
    sigaction(SIGINT, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
  if (is_terminal && session->status.cell == 0)
    fprintf(stderr, "Tandem %s on %s. %%help lists the commands.\n", tandem_version(),
            tandem_device_name(session->interpreter));
  while (!session->is_over) {
    LineStatus status = editor ? take_cell(&prompt, editor) : take_line(&prompt);
    session->is_over |= status == LINE_END;
  }
  if (is_terminal) // Cells that failed at a terminal do not affect the exit status.
    session->status = (SessionStatus){0};
  g_clear_pointer(&editor, editor_free);
  g_clear_pointer(&prompt.history, cell_history_free);
  tandem_input_free(prompt.input);
  tandem_input_free(prompt.tail);
  g_string_free(prompt.text, TRUE);
}
