#include "offload/commands/help.h"

#include "base/util/error.h"

enum { USAGE_COLUMNS = 26, LONGEST_NAME = 32 };

static char *usage_of(const CommandType *type) {
  return g_strconcat(g_ascii_isalpha(*type->name) ? "%" : "", type->name,
                     *type->argument && g_ascii_isalpha(*type->name) ? " " : "", type->argument,
                     NULL);
}

char *help_describe(const CommandType *type) {
  g_autofree char *usage = usage_of(type);
  GString *text = g_string_new(NULL);
  g_string_printf(text, "%s\n  %s.\n", usage, type->help);
  g_autofree char *details = g_strchomp(g_strdup(type->details ? type->details : ""));
  g_auto(GStrv) lines = g_strsplit(details, "\n", -1);
  for (char **line = lines; *line; line++)
    g_string_append_printf(text, "%s%s\n", **line ? "  " : "", *line);
  return g_string_free(text, FALSE);
}

static void add_summary(GString *text, const CommandType *type) {
  g_autofree char *usage = usage_of(type);
  gboolean fits = strlen(usage) < USAGE_COLUMNS;
  g_string_append_printf(text, "%s%s%-*s%s\n", fits ? "" : usage, fits ? "" : "\n", USAGE_COLUMNS,
                         fits ? usage : "", type->help);
}

char *help_list(const GPtrArray *types) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < types->len; i++)
    add_summary(text, types->pdata[i]);
  return g_string_free(text, FALSE);
}

// The edit distance: how many letters must be added, dropped, changed or swapped with a neighbour.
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

static const char *nearest_command(const GPtrArray *types, const char *typed) {
  // The names that other interpreters give to these commands.
  static const char *const synonyms[][2] = {
      {"load", "run"}, {"clear", "reset"}, {"list", "who"}, {"vars", "who"}};
  for (gsize i = 0; i < G_N_ELEMENTS(synonyms); i++)
    if (g_str_equal(typed, synonyms[i][0]))
      return synonyms[i][1];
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

gboolean help_refuse_unknown(const GPtrArray *types, const char *name, GError **error) {
  const char *nearest = nearest_command(types, name);
  return nearest ? error_set(error, "unknown command '%%%s'; did you mean '%%%s'?", name, nearest)
                 : error_set(error, "unknown command '%%%s'; %%help lists them", name);
}
