#include "apps/tandem/editor/completion.h"

#include "apps/tandem/input/keys.h"

#include <termios.h>
#include <unistd.h>

// Calls tandem_complete. That can take seconds if the cell includes large headers, so Ctrl-C raises
// SIGINT during the call.
static const TandemCompletion *find_candidates(Editor *editor, const char *text, gsize cursor) {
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

static char *common_prefix(const TandemCompletion *completion) {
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

// Puts the signatures of the function being called in the footer. Returns FALSE if there are none.
static gboolean show_signatures(Editor *editor, const char *text, gsize cursor) {
  enum { MAX_SIGNATURES = 8 };
  const char *found = tandem_inspect(editor->interpreter, text, cursor);
  g_auto(GStrv) lines = g_strsplit(found ? found : "", "\n", -1);
  guint count = 0;
  for (char **line = lines; *line && count < MAX_SIGNATURES; line++) {
    char *place = g_strrstr(*line, "  // ");
    if (**line != ' ' && strchr(*line, '('))
      g_string_append_printf(editor->footer, "%s\t%.*s", count++ ? "\n" : "",
                             (int)(place ? (gsize)(place - *line) : strlen(*line)), *line);
  }
  return count > 0;
}

EditorOutcome key_complete(Editor *editor) {
  // A tab that arrives together with other text was pasted, so it is inserted. If only more tabs
  // are waiting, the key is auto-repeating.
  g_autofree char *next = keys_are_waiting(editor->input) ? keys_peek_line(editor->input) : NULL;
  if (next && (!*next || next[strspn(next, "\t")]))
    return editor_replace(editor, 0, "\t");
  if (editor_is_in_indent(editor))
    return editor_replace(editor, 0, editor->is_typed ? INDENT : "\t");
  gsize cursor = 0;
  g_autofree char *text = editor_text(editor, &cursor);
  gsize end = cursor;
  while (end > 0 && text[end - 1] == ' ')
    end--;
  if (strchr("(,", text[end - 1]) && show_signatures(editor, text, cursor))
    return CC_NORM;
  const TandemCompletion *completion = find_candidates(editor, text, cursor);
  if (completion->count == 0)
    return editor_beep(editor);
  g_autofree char *common = common_prefix(completion);
  const TandemCandidate *first = completion->candidates;
  if (completion->count > 1) {
    g_autofree char *list =
        screen_list_candidates(&editor->screen, completion, &editor->next_candidate);
    g_string_assign(editor->footer, list);
  } else if (*first->detail) {
    g_string_printf(editor->footer, "\t%s", first->detail);
  }
  gssize typed = (gssize)(completion->end - completion->start);
  return editor_replace(editor, g_utf8_strlen(text + completion->start, typed), common);
}
