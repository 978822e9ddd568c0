// nvcc4jupyter's cells. There a %%cuda cell is a whole program, built with its own options and
// knowing nothing of the others. So one that has a main gets an interpreter of its own. A %%cuda
// cell without a main can only be meant for later ones to use, and from then on they share the
// session, but for a program whose options the session cannot take.
#include "offload/session/notebook.h"

#include "offload/session/options.h"
#include "offload/session/tools.h"
#include <stdlib.h>

#define SPACE " \t\r\n"
#define MAIN "^[^/\"\\r\\n]*?\\b(int|void|auto)\\s++main\\s*+\\("
// A line that installs or loads nvcc4jupyter, or looks at the machine. None is C++.
#define SETUP_LINE                                                                                 \
  "^(%(re)?load_ext\\s|%pip\\s|!\\s*(pip3?\\s|apt(-get)?\\s|python3?\\s+-|nvcc\\s+-|nvidia-smi))"
// For a command that takes a statement. It suits a main with or without parameters.
#define CALL_MAIN                                                                                  \
  "{ char name[] = \"tandem\", *words[] = {name, nullptr};"                                        \
  " if (int status = ((int (*)(int, char **))main)(1, words)) exit(status); }"

typedef struct {
  gboolean times, profiles;
  char *profiler, *profiler_arguments, *compiler_arguments;
} Magic;

static void magic_clear(Magic *magic) {
  g_free(magic->profiler);
  g_free(magic->profiler_arguments);
  g_free(magic->compiler_arguments);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Magic, magic_clear)

static gboolean magic_parse(Magic *magic, const char *line, GError **error) {
  const GOptionEntry entries[] = {
      {"timeit", 't', 0, G_OPTION_ARG_NONE, &magic->times},
      {"profile", 'p', 0, G_OPTION_ARG_NONE, &magic->profiles},
      {"profiler", 'l', 0, G_OPTION_ARG_FILENAME, &magic->profiler},
      {"profiler-args", 'a', 0, G_OPTION_ARG_FILENAME, &magic->profiler_arguments},
      {"compiler-args", 'c', 0, G_OPTION_ARG_FILENAME, &magic->compiler_arguments},
      G_OPTION_ENTRY_NULL};
  g_autoptr(GOptionContext) context = g_option_context_new(NULL);
  g_option_context_set_help_enabled(context, FALSE);
  g_option_context_add_main_entries(context, entries, NULL);
  g_auto(GStrv) words = NULL;
  // Python's parser also takes -c=VALUE.
  g_autoptr(GRegex) joined = g_regex_new("(\\s-[ca])=", G_REGEX_RAW, 0, NULL);
  g_autofree char *spaced = g_regex_replace(joined, line, -1, 0, "\\1 ", 0, NULL);
  if (!g_shell_parse_argv(spaced, NULL, &words, error) ||
      !g_option_context_parse_strv(context, &words, error))
    return FALSE;
  if (words[1])
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "Unexpected word %s", words[1]);
  return !words[1];
}

static void pass_message(TandemMessage kind, const char *text, void *self) {
  call_say(self, kind, "%s", text);
}

static void pass_display(const TandemDisplay *display, void *self) { call_display(self, display); }

static void pass_wait(double seconds, void *data) {
  const TandemOptions *options = ((TandemInterpreter *)data)->options;
  options->on_wait(seconds, options->data);
}

static void pass_fatal(const char *cause, void *data) {
  const TandemOptions *options = ((TandemInterpreter *)data)->options;
  options->on_fatal(cause, options->data);
}

static void warn_of(TandemInterpreter *self, const char *place, const GString *ignored) {
  if (ignored->len > 0)
    call_say(self, TANDEM_MESSAGE_DIAGNOSTIC, "%s: warning: these options have no effect here:%s\n",
             place, ignored->str);
}

static TandemInterpreter *create_for_program(TandemInterpreter *self, const Magic *magic,
                                             const char *place) {
  g_autoptr(TandemOptions) options = options_copy(self->options);
  g_autoptr(GString) ignored = g_string_new(NULL);
  if (magic->compiler_arguments)
    notebook_apply_nvcc_options(options, magic->compiler_arguments, ignored);
  warn_of(self, place, ignored);
  // Commands may have changed these since the session started.
  options->check = self->checking != NULL;
  g_strfreev((char **)options->plugins);
  options->plugins = (const char *const *)plugins_paths(self);
  options->color = false; // It is added on the way through.
  options->on_step = NULL;
  options->on_message = pass_message;
  options->on_display = pass_display;
  options->on_wait = options->on_wait ? pass_wait : NULL;
  options->on_fatal = options->on_fatal ? pass_fatal : NULL;
  options->data = self;
  g_autofree char *problem = NULL;
  TandemInterpreter *program = tandem_create(options, &problem);
  if (call_take_interrupt(self)) {
    runtime_finish_cell(self->runtime, NULL);
    tandem_destroy(g_steal_pointer(&program));
    call_fail(self, place, "interrupted");
  } else if (!program) {
    call_fail(self, place, "%s", problem);
  }
  return program;
}

static void evaluate_measured(TandemInterpreter *self, const Source *source, const Magic *magic,
                              const char *code, guint line) {
  gboolean measures = magic->times || magic->profiles;
  Source deferring = *source;
  deferring.flags |= measures ? TANDEM_DEFER_MAIN : 0;
  evaluate_cell(self, &deferring, code, line);
  if (!measures || !self->main_is_waiting || self->result.status != TANDEM_OK)
    return;
  self->main_is_waiting = FALSE;
  evaluate_cell(self, &(Source){"<main>", ".", .is_unseen = TRUE},
                magic->times ? "%time " CALL_MAIN : "%profile " CALL_MAIN, 1);
}

static gboolean has_word(const char *const *list, const char *word) {
  return list && g_strv_contains(list, word);
}

// A session's compilers have started, so only macros and libraries can still be given.
static void list_too_late(TandemInterpreter *self, const TandemOptions *asked, GString *list) {
  if (asked->arch && !g_str_equal(asked->arch, device_arch(self->device)))
    g_string_append_printf(list, " -arch=%s", asked->arch);
  for (const char *const *word = asked->compiler_arguments; word && *word; word++) {
    gboolean is_optimised_already =
        self->level >= 2 && has_word((const char *[]){"-O2", "-O3", NULL}, *word);
    if (!g_str_has_prefix(*word, "-D") && !is_optimised_already &&
        !has_word(self->options->compiler_arguments, *word))
      g_string_append_printf(list, " %s", *word);
  }
}

static gboolean suits_session(TandemInterpreter *self, const char *words) {
  g_autoptr(TandemOptions) asked = options_copy(&(TandemOptions){0});
  g_autoptr(GString) list = g_string_new(NULL);
  notebook_apply_nvcc_options(asked, words ? words : "", list);
  list_too_late(self, asked, g_string_truncate(list, 0));
  return list->len == 0;
}

static gboolean apply_to_session(TandemInterpreter *self, const char *words, GString *ignored,
                                 const char *place) {
  g_autoptr(TandemOptions) asked = options_copy(&(TandemOptions){0});
  notebook_apply_nvcc_options(asked, words, ignored);
  list_too_late(self, asked, ignored);
  g_autoptr(GString) macros = g_string_new(NULL);
  for (const char *const *word = asked->compiler_arguments; word && *word; word++) {
    const char *name = *word + 2, *value = strchr(name, '=');
    if (g_str_has_prefix(*word, "-D"))
      g_string_append_printf(macros, "#define %.*s %s\n", (int)strcspn(name, "="), name,
                             value ? value + 1 : "1");
  }
  for (const char *const *folder = asked->library_paths; folder && *folder; folder++)
    libraries_add_folder(self->libraries, *folder);
  g_autoptr(GError) error = NULL;
  for (const char *const *name = asked->libraries; name && *name; name++)
    if (!libraries_load(self->libraries, *name, &error))
      return call_fail(self, place, "%s", error->message);
  evaluate_cell(self, &(Source){"<options>", ".", .is_unseen = TRUE}, macros->str, 1);
  return self->result.status == TANDEM_OK;
}

static void run_in_session(TandemInterpreter *self, const Source *source, const Magic *magic,
                           const char *code, guint line, const char *place) {
  g_autoptr(GString) ignored = g_string_new(NULL);
  if (magic->compiler_arguments &&
      !apply_to_session(self, magic->compiler_arguments, ignored, place))
    return;
  warn_of(self, place, ignored);
  evaluate_measured(self, source, magic, code, line);
}

static void run_apart(TandemInterpreter *self, const Source *source, const Magic *magic,
                      const char *code, guint line, const char *place) {
  TandemInterpreter *program = create_for_program(self, magic, place);
  if (!program || !call_begin(program))
    return;
  evaluate_measured(program, &(Source){source->name, source->directory}, magic, code, line);
  TandemResult result = *call_end(program);
  self->result.was_interrupted |= result.was_interrupted;
  // Its exit ends the program, as returning from main does, and not the notebook.
  if (result.status != TANDEM_EXITED)
    call_set_status(self, result.status);
  if (result.has_exit_status) {
    self->result.has_exit_status = TRUE;
    self->result.exit_status = result.exit_status;
  }
  if (result.status != TANDEM_FATAL && !tandem_destroy(program))
    call_set_status(self, TANDEM_FAILED);
}

static gboolean is_setup(const char *text) {
  gboolean has_setup = FALSE;
  for (; *(text += strspn(text, SPACE)); text += strcspn(text, "\r\n")) {
    if (!strchr("%!#", *text))
      return FALSE;
    g_autofree char *line = g_strndup(text, strcspn(text, "\r\n"));
    gboolean is_comment = g_str_has_prefix(line, "# ");
    if (!is_comment && !g_regex_match_simple(SETUP_LINE, line, G_REGEX_RAW, 0))
      return FALSE;
    has_setup |= !is_comment;
  }
  return has_setup;
}

gboolean notebook_is_cuda_cell(const char *text) {
  text += strspn(text, SPACE);
  gsize length = strcspn(text, SPACE); // %%cu is its older name.
  return (length == strlen("%%cuda") || length == strlen("%%cu")) &&
         strncmp(text, "%%cuda", length) == 0;
}

static void take_cuda_cell(TandemInterpreter *self, const Source *source, const char *text,
                           guint line, const char *place) {
  const char *start = text + strspn(text, SPACE), *end = start + strcspn(start, "\r\n");
  g_autofree char *header = g_strndup(start, end - start);
  g_auto(Magic) magic = {0};
  g_autoptr(GError) error = NULL;
  if (!magic_parse(&magic, header, &error)) {
    call_fail(self, place, "%s; %%%%cuda takes -c \"NVCC OPTIONS\", -t, -p, -l and -a",
              error->message);
    return;
  }
  // A comment in its place keeps the lines' numbers.
  g_autofree char *code = g_strdup_printf("%.*s//%s", (int)(start - text), text, end);
  gboolean has_main = g_regex_match_simple(MAIN, code, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
  if (!has_main && (magic.times || magic.profiles))
    call_say(self, TANDEM_MESSAGE_DIAGNOSTIC,
             "%s: warning: there is no main to measure; %%time and %%profile take a statement\n",
             place);
  if (source->flags & TANDEM_DEFINE_ONLY || !has_main)
    magic.times = magic.profiles = FALSE;
  gboolean shares = self->shares_cuda_cells && suits_session(self, magic.compiler_arguments);
  if (has_main && !shares && !(source->flags & TANDEM_DEFINE_ONLY))
    run_apart(self, source, &magic, code, line, place);
  else
    run_in_session(self, source, &magic, code, line, place);
  self->shares_cuda_cells |= !has_main && self->result.status == TANDEM_OK;
}

gboolean notebook_take_cell(TandemInterpreter *self, const Source *source, const char *text,
                            guint line) {
  const char *start = text + strspn(text, SPACE);
  gboolean has_magic = g_str_has_prefix(start, "%%");
  if (!has_magic && !is_setup(text))
    return FALSE;
  g_autofree char *place = g_strdup_printf("%s:%u", source->name, line);
  if (!has_magic)
    call_say(self, TANDEM_MESSAGE_DIAGNOSTIC,
             "%s: note: skipped, since this cell sets Python up for CUDA\n", place);
  else if (notebook_is_cuda_cell(text))
    take_cuda_cell(self, source, text, line, place);
  else
    call_fail(self, place, "there is no '%.*s'; the only cell magic is %%%%cuda",
              (int)MIN(strcspn(start, SPACE), 80), start);
  return TRUE;
}
