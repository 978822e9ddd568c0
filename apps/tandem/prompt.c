// Takes cells from standard input: whole from the editor, or gathered from lines.
#include "editor.h"
#include "recovery.h"
#include "screen.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

// How long a pipe gets to show whether its next line goes on with a cell that is whole already. A
// writer that waits for the answer before it says more is only held up for this long.
enum { AWAITING_MILLISECONDS = 1000, PLAUSIBLE_MILLISECONDS = 50 };

typedef struct {
  Session *session;
  Lines lines;
  CellHistory *history; // Only at a terminal.
  TandemInput *input;
  TandemInputState state;
  GString *text;
  guint first_line;
  // The lines since the last that had code. A comment there is about the next cell.
  TandemInput *tail;
  gsize tail_start;
  guint tail_line;
  gboolean tail_is_comment;
} Prompt;

static void begin_tail(Prompt *prompt) {
  g_clear_pointer(&prompt->tail, tandem_input_free);
  prompt->tail = tandem_input_new();
  prompt->tail_start = prompt->text->len;
  prompt->tail_line = prompt->session->progress.line + 1;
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
  if (is_terminal) // Before it runs, since it may not come back.
    cell_history_add(prompt->history, prompt->text->str);
  if (strlen(prompt->text->str) != prompt->text->len) {
    fprintf(
        stderr,
        "<stdin>:%u: error: the input has NUL bytes, so it is binary or UTF-16; send UTF-8 text\n",
        prompt->first_line);
    session->progress.has_failed = session->is_over = TRUE;
  } else if (prompt->state != TANDEM_INPUT_EMPTY) {
    g_autofree char *name =
        is_terminal ? g_strdup_printf("<cell %u>", ++session->progress.cell) : g_strdup("<stdin>");
    const TandemResult *result =
        recovery_evaluate(session, prompt->text->str, name, is_terminal ? 1 : prompt->first_line,
                          is_terminal ? 0 : TANDEM_DEFER_MAIN);
    // An error-checking macro that calls exit must not cost the user everything they have typed.
    if (is_terminal && result->status == TANDEM_EXITED)
      fprintf(stderr, "note: exit(%d) ended the cell; %%quit leaves\n", result->exit_status);
    else
      session_note(session, result);
    // Where a cell over the limit ends is not known, so nothing after it can be trusted.
    session->is_over |= prompt->text->len > TANDEM_MAX_CELL_BYTES;
  }
  clear(prompt);
}

// Before a line that starts another cell.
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

static int patience(const Prompt *prompt) {
  gboolean is_terminal = prompt->history != NULL;
  if (prompt->state == TANDEM_INPUT_AWAITING)
    return is_terminal ? -1 : AWAITING_MILLISECONDS;
  if (prompt->state == TANDEM_INPUT_PLAUSIBLE)
    return is_terminal ? 0 : PLAUSIBLE_MILLISECONDS;
  return -1;
}

static gboolean ends_before(const Prompt *prompt, const char *line, gsize size) {
  if (prompt->state == TANDEM_INPUT_OPEN || prompt->state == TANDEM_INPUT_EMPTY)
    return FALSE;
  if (prompt->history && strspn(line, " \t\r\n") >= size)
    return TRUE;
  return prompt->state != TANDEM_INPUT_UNFINISHED &&
         !tandem_input_continues(prompt->input, line, size);
}

static void add_line(Prompt *prompt, const char *line, gsize size) {
  guint number = ++prompt->session->progress.line;
  gsize mark = number == 1 && size >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  if (prompt->text->len == 0)
    prompt->first_line = number;
  g_string_append_len(prompt->text, line + mark, (gssize)(size - mark));
  prompt->state = tandem_input_add(prompt->input, line + mark, size - mark);
  prompt->tail_is_comment =
      tandem_input_add(prompt->tail, line + mark, size - mark) == TANDEM_INPUT_EMPTY;
  gboolean is_blank = strspn(line, " \t\r\n") >= size;
  if (prompt->state != TANDEM_INPUT_OPEN && (is_blank || !prompt->tail_is_comment))
    begin_tail(prompt);
  lines_take(&prompt->lines, size);
  if (prompt->state == TANDEM_INPUT_COMPLETE || (prompt->state == TANDEM_INPUT_EMPTY && is_blank) ||
      prompt->text->len > TANDEM_MAX_CELL_BYTES)
    submit(prompt);
  else if (prompt->history)
    cell_history_note(prompt->history, prompt->text->str);
}

static LineStatus take_line(Prompt *prompt) {
  const char *line = NULL, *shown = prompt->text->len ? NEXT_PROMPT : FIRST_PROMPT;
  gsize size = 0;
  LineStatus status =
      lines_peek(&prompt->lines, prompt->history ? shown : NULL, patience(prompt), &line, &size);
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

void session_prompt(Session *session) {
  gboolean is_terminal = isatty(STDIN_FILENO);
  Prompt prompt = {session,
                   {session->unread},
                   is_terminal ? cell_history_open() : NULL,
                   .text = g_string_new(NULL)};
  clear(&prompt);
  Editor *editor = editor_new(session->interpreter, session->unread, prompt.history);
  if (is_terminal) // Between cells, Ctrl-C only cancels what is being typed.
    sigaction(SIGINT, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
  if (is_terminal && session->progress.cell == 0)
    fprintf(stderr, "Tandem %s on %s. %%help lists the commands.\n", tandem_version(),
            tandem_device_name(session->interpreter));
  while (!session->is_over) {
    LineStatus status = editor ? take_cell(&prompt, editor) : take_line(&prompt);
    session->is_over |= status == LINE_END;
  }
  if (is_terminal)
    session->progress = (Progress){0};
  g_clear_pointer(&editor, editor_free);
  g_clear_pointer(&prompt.history, cell_history_free);
  tandem_input_free(prompt.input);
  tandem_input_free(prompt.tail);
  g_string_free(prompt.text, TRUE);
}
