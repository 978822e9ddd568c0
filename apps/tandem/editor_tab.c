// What Tab does in the editor.
#include "editor_state.h"
#include "keys.h"

#include <termios.h>
#include <unistd.h>

// Headers that the cell includes can make it slow, so Ctrl-C is a signal meanwhile.
static const TandemCompletion *ask(Editor *editor, const char *text, gsize cursor) {
  struct termios modes = {0};
  tcgetattr(STDIN_FILENO, &modes);
  struct termios interruptible = modes;
  interruptible.c_lflag |= ISIG;
  interruptible.c_cc[VQUIT] = interruptible.c_cc[VSUSP] = _POSIX_VDISABLE;
  tcsetattr(STDIN_FILENO, TCSANOW, &interruptible);
  const TandemCompletion *completion = tandem_complete(editor->interpreter, text, cursor);
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  return completion;
}

static char *common_start(const TandemCompletion *completion) {
  char *common = g_strdup(completion->candidates[0].text);
  for (gsize i = 1; i < completion->count; i++) {
    gsize same = 0;
    while (common[same] && common[same] == completion->candidates[i].text[same])
      same++;
    common[same] = '\0';
  }
  const char *end = NULL;
  g_utf8_validate(common, -1, &end);
  common[end - common] = '\0';
  return common;
}

// Shows the signatures of the function that is being called.
static gboolean hint(Editor *editor, const char *text, gsize cursor) {
  enum { MOST_SIGNATURES = 8 };
  const char *found = tandem_inspect(editor->interpreter, text, cursor);
  g_auto(GStrv) lines = g_strsplit(found ? found : "", "\n", -1);
  guint count = 0;
  for (char **line = lines; *line && count < MOST_SIGNATURES; line++) {
    char *place = g_strrstr(*line, "  // ");
    if (**line != ' ' && strchr(*line, '('))
      g_string_append_printf(editor->footer, "%s\t%.*s", count++ ? "\n" : "",
                             (int)(place ? (gsize)(place - *line) : strlen(*line)), *line);
  }
  return count > 0;
}

EditorOutcome key_complete(Editor *editor) {
  // A tab in a paste is text, and is known by what has come with it. Tabs alone are a key repeated.
  g_autofree char *next = keys_are_waiting(editor->unread) ? keys_peek_line(editor->unread) : NULL;
  if (next && (!*next || next[strspn(next, "\t")]))
    return editor_replace(editor, 0, "\t");
  if (editor_is_in_indent(editor))
    return editor_replace(editor, 0, editor->is_typed ? INDENT : "\t");
  gsize cursor = 0;
  g_autofree char *text = editor_text(editor, &cursor);
  gsize end = cursor;
  while (end > 0 && text[end - 1] == ' ')
    end--;
  if (strchr("(,", text[end - 1]) && hint(editor, text, cursor))
    return CC_NORM;
  const TandemCompletion *completion = ask(editor, text, cursor);
  if (completion->count == 0)
    return editor_refuse(editor);
  g_autofree char *common = common_start(completion);
  const TandemCandidate *first = completion->candidates;
  if (completion->count > 1) {
    g_autofree char *list = screen_list(&editor->screen, completion, &editor->next_candidate);
    g_string_assign(editor->footer, list);
  } else if (*first->detail) {
    g_string_printf(editor->footer, "\t%s", first->detail);
  }
  gssize typed = (gssize)(completion->end - completion->start);
  return editor_replace(editor, g_utf8_strlen(text + completion->start, typed), common);
}
