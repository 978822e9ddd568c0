// The commands that explain things, and what to suggest for a mistyped one.
#include "offload/commands/commands.h"

#include "base/util/error.h"
#include "offload/api/editor/editor.h"

enum { USAGE_COLUMNS = 26, LONGEST_NAME = 32 };

static char *usage_of(const CommandType *type) {
  return g_strconcat(g_ascii_isalpha(*type->name) ? "%" : "", type->name,
                     *type->argument && g_ascii_isalpha(*type->name) ? " " : "", type->argument,
                     NULL);
}

char *command_help(const CommandType *type) {
  g_autofree char *usage = usage_of(type);
  GString *text = g_string_new(NULL);
  g_string_printf(text, "%s\n  %s.\n", usage, type->help);
  g_autofree char *details = g_strchomp(g_strdup(type->details ? type->details : ""));
  g_auto(GStrv) lines = g_strsplit(details, "\n", -1);
  for (char **line = lines; *line; line++)
    g_string_append_printf(text, "%s%s\n", **line ? "  " : "", *line);
  return g_string_free(text, FALSE);
}

// How many letters must be added, dropped, changed or swapped with a neighbour.
static guint distance(const char *typed, const char *name) {
  guint steps[LONGEST_NAME + 1][LONGEST_NAME + 1];
  guint rows = strnlen(typed, LONGEST_NAME), columns = strnlen(name, LONGEST_NAME);
  for (guint i = 0; i <= rows; i++)
    for (guint j = 0; j <= columns; j++) {
      guint best = i + j;
      if (i > 0 && j > 0)
        best = MIN(MIN(steps[i - 1][j], steps[i][j - 1]) + 1,
                   steps[i - 1][j - 1] + (g_ascii_tolower(typed[i - 1]) != name[j - 1]));
      if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
        best = MIN(best, steps[i - 2][j - 2] + 1);
      steps[i][j] = best;
    }
  return steps[rows][columns];
}

static const char *nearest_command(const char *typed) {
  // What other prompts call them.
  static const char *const synonyms[][2] = {
      {"load", "run"}, {"clear", "reset"}, {"list", "who"}, {"vars", "who"}};
  for (gsize i = 0; i < G_N_ELEMENTS(synonyms); i++)
    if (g_str_equal(typed, synonyms[i][0]))
      return synonyms[i][1];
  g_autoptr(GPtrArray) types = command_types();
  const char *nearest = NULL, *longer = NULL;
  guint least = strlen(typed) <= 4 ? 2 : 3;
  for (guint i = 0; i < types->len; i++) {
    const char *name = ((const CommandType *)types->pdata[i])->name;
    if (distance(typed, name) < least) {
      least = distance(typed, name);
      nearest = name;
    }
    if (!longer && *typed && g_str_has_prefix(name, typed))
      longer = name;
  }
  return longer ? longer : nearest;
}

gboolean command_refuse_unknown(const char *name, GError **error) {
  const char *nearest = nearest_command(name);
  return nearest ? error_set(error, "unknown command '%%%s'; did you mean '%%%s'?", name, nearest)
                 : error_set(error, "unknown command '%%%s'; %%help lists them", name);
}

ACTION(inspect);

static const CommandType inspect_command = {
    "?",
    "NAME",
    "Show a name's declarations and comment",
    inspect,
    COMMAND_ENDS_PART,
    "NAME may be qualified, a member or a macro: ?std::sort, ?v.size, ?cudaMalloc."};

static void add_summary(GString *text, const CommandType *type) {
  g_autofree char *usage = usage_of(type);
  gboolean fits = strlen(usage) < USAGE_COLUMNS;
  g_string_append_printf(text, "%s%s%-*s%s\n", fits ? "" : usage, fits ? "" : "\n", USAGE_COLUMNS,
                         fits ? usage : "", type->help);
}

ACTION(help) {
  const char *name = argument + (*argument == '%');
  if (*name) {
    const CommandType *type = command_type_named(name);
    return type ? command_say(self, command_help(type)) : command_refuse_unknown(name, error);
  }
  GString *text = g_string_new(NULL);
  g_autoptr(GPtrArray) types = command_types();
  for (guint i = 0; i < types->len; i++)
    add_summary(text, types->pdata[i]);
  add_summary(text, &inspect_command);
  return command_say(self, g_string_free(text, FALSE));
}

ACTION(inspect) {
  g_autofree char *name = g_strdup(argument);
  if (g_str_has_suffix(name, "()"))
    name[strlen(name) - strlen("()")] = '\0';
  if (!*name || *name == '%')
    return help(self, source, line, name, error);
  if (command_say(self, editor_inspect(self, name, strlen(name))))
    return TRUE;
  if (command_type_named(name))
    return help(self, source, line, name, error);
  return error_set(error, "nothing called '%s' is declared", name);
}

const CommandType *command_for_question(void) { return &inspect_command; }

const CommandType help_commands[] = {
    {"help", "[COMMAND]", "List the commands, or explain one", help, COMMAND_IN_PLACE,
     "At the prompt, Enter runs a cell that is whole and otherwise starts a new line.\n"
     "Alt-Enter runs it from any line, and Ctrl-O starts a line without running it.\n"
     "Tab completes, Up and Ctrl-R recall cells, Ctrl-C drops one, and Ctrl-D leaves."},
    {NULL},
};
