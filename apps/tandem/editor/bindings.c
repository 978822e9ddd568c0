#include "apps/tandem/editor/bindings.h"

#include "apps/tandem/editor/completion.h"
#include "apps/tandem/editor/editing.h"
#include "apps/tandem/editor/recall.h"

// libedit passes its EditLine to a command, so each command gets a wrapper that finds the Editor.
// clang-format off
#define EDITOR_COMMANDS(X) \
  X(go_to_start) X(go_to_end) X(kill_to_start) X(kill_to_end) X(break_line) X(close_brace) \
  X(run) X(enter) X(paste) X(clear_screen) X(recall_older) X(recall_newer) \
  X(up) X(down) X(search) X(complete)
// clang-format on

#define CALLER(name)                                                                               \
  static unsigned char call_##name(EditLine *line, G_GNUC_UNUSED wint_t key) {                     \
    return key_##name(editor_of(line));                                                            \
  }
EDITOR_COMMANDS(CALLER)

static void ignore_key(Editor *editor, char *key) {
  el_set(editor->line, EL_BIND, key, "ed-ignore", NULL);
  g_free(key);
}

void editor_ignore_function_keys(Editor *editor) {
  enum { LAST_NUMBERED_KEY = 24, LAST_MODIFIER = 8 };
  for (int number = 2; number <= LAST_NUMBERED_KEY; number++)
    ignore_key(editor, g_strdup_printf("\033[%d~", number));
  for (int modifier = 2; modifier <= LAST_MODIFIER; modifier++) {
    for (const char *letter = "ABCDFH"; *letter; letter++)
      ignore_key(editor, g_strdup_printf("\033[1;%d%c", modifier, *letter));
    for (const char *digit = "2356"; *digit; digit++)
      ignore_key(editor, g_strdup_printf("\033[%c;%d~", *digit, modifier));
  }
}

void editor_bind_keys(Editor *editor) {
  // A row's key sequences are separated by spaces. A row with no function names a command of
  // libedit's.
  static const struct {
    const wchar_t *name;
    unsigned char (*function)(EditLine *, wint_t);
    const char *keys;
  } bindings[] = {
      {L"tandem-enter", call_enter, "\n"},
      {L"tandem-run", call_run, "\033\n"},
      {L"tandem-break-line", call_break_line, "^O"},
      {L"tandem-close-brace", call_close_brace, "}"},
      {L"tandem-paste", call_paste, "\033[200~"},
      {L"tandem-complete", call_complete, "\t"},
      {L"tandem-clear-screen", call_clear_screen, "^L"},
      {L"tandem-start", call_go_to_start, "^A \033[H \033OH \033[1~ \033[7~"},
      {L"tandem-end", call_go_to_end, "^E \033[F \033OF \033[4~ \033[8~"},
      {L"tandem-kill-to-start", call_kill_to_start, "^U"},
      {L"tandem-kill-to-end", call_kill_to_end, "^K"},
      {L"tandem-up", call_up, "\033[A \033OA"},
      {L"tandem-down", call_down, "\033[B \033OB"},
      {L"tandem-older", call_recall_older, "^P \033[5~"},
      {L"tandem-newer", call_recall_newer, "^N \033[6~"},
      {L"tandem-search", call_search, "^R"},
      {L"ed-delete-prev-word", NULL, "^W"},
      {L"ed-delete-next-char", NULL, "\033[3~"},
      {L"ed-next-char", NULL, "^F"},
      {L"ed-prev-word", NULL, "\033[1;5D \033[1;3D"},
      {L"em-next-word", NULL, "\033[1;5C \033[1;3C"},
      {L"em-set-mark", NULL, SET_MARK},
      {L"em-kill-region", NULL, KILL_TO_MARK},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(bindings); i++) {
    if (bindings[i].function)
      el_wset(editor->line, EL_ADDFN, bindings[i].name, L"", bindings[i].function);
    g_autofree char *name = g_strdup_printf("%ls", bindings[i].name);
    g_auto(GStrv) keys = g_strsplit(bindings[i].keys, " ", -1);
    for (char **key = keys; *key; key++)
      el_set(editor->line, EL_BIND, *key, name, NULL);
  }
}
