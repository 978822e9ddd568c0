#include "offload/commands/timing/parameters.h"

#include "base/util/error.h"
#include "offload/cells/words.h"
#include <string.h>

static gboolean refuse_size(GError **error) {
  return error_set(error, "a sweep has at most %d combinations", PARAMETERS_MOST_COMBINATIONS);
}

// Adds the values of FIRST..LAST, which may have +STEP or *FACTOR after it.
static gboolean add_range(GPtrArray *values, const char *range, GError **error) {
  g_auto(GStrv) parts = g_regex_split_simple(
      "^(-?\\d{1,18})\\.\\.(-?\\d{1,18})(?:([+*])(\\d{1,18}))?$", range, G_REGEX_RAW, 0);
  if (g_strv_length(parts) < 3)
    return error_set(error, "'%s' is not a range such as 1..8, 0..100+25 or 32..1024*2", range);
  gboolean has_step = parts[3] && *parts[3], multiplies = has_step && *parts[3] == '*';
  gint64 first = g_ascii_strtoll(parts[1], NULL, 10), last = g_ascii_strtoll(parts[2], NULL, 10);
  gint64 step = has_step ? g_ascii_strtoll(parts[4], NULL, 10) : 1;
  if (first > last || step <= multiplies || (multiplies && first <= 0))
    return error_set(error, "the range '%s' never reaches its end", range);
  for (__int128 value = first; value <= last; value = multiplies ? value * step : value + step) {
    if (values->len >= PARAMETERS_MOST_COMBINATIONS)
      return refuse_size(error);
    g_ptr_array_add(values, g_strdup_printf("%" G_GINT64_FORMAT, (gint64)value));
  }
  return TRUE;
}

// A value has no space in it, except within brackets.
static const char *value_end(const char *at) {
  while (*at && *at != ',' && *at != ';' && !g_ascii_isspace(*at)) {
    const char *end = words_token_end(at, TRUE);
    at = words_name_end(at) > at ? words_skip_arguments(end) : end;
  }
  return at;
}

// Returns where the statement or the next parameter starts, or NULL if this is the statement. An
// assignment such as `x=1` differs from a parameter in that nothing, or a semicolon, follows it.
static const char *parameter_end(const char *at) {
  const char *end = words_name_end(at);
  if (end == at || end[0] != '=' || end[1] == '=' || value_end(end + 1) == end + 1)
    return NULL;
  do
    end = value_end(words_skip_space(end + 1));
  while (*end == ',');
  end = words_skip_space(end);
  return *end && !strchr(";+/<>=?|", *end) ? end : NULL;
}

static gboolean add_parameter(GArray *parameters, const char *at, GError **error) {
  const char *end = words_name_end(at);
  Parameter parameter = {.name = g_strndup(at, end - at),
                         .values = g_ptr_array_new_with_free_func(g_free)};
  g_array_append_val(parameters, parameter);
  for (guint i = 0; i + 1 < parameters->len; i++)
    if (g_str_equal(g_array_index(parameters, Parameter, i).name, parameter.name))
      return error_set(error, "'%s' is given twice", parameter.name);
  do {
    at = words_skip_space(end + 1);
    end = value_end(at);
    g_autofree char *value = g_strndup(at, end - at);
    if (!*value)
      return error_set(error, "a value of '%s' is missing", parameter.name);
    if (!strstr(value, "..") || *value == '"')
      g_ptr_array_add(parameter.values, g_steal_pointer(&value));
    else if (!add_range(parameter.values, value, error))
      return FALSE;
  } while (*end == ',');
  return (parameter.values->len <= PARAMETERS_MOST_COMBINATIONS &&
          parameters_count(parameters) <= PARAMETERS_MOST_COMBINATIONS) ||
         refuse_size(error);
}

// Whether the token is this name, and not a member of the same name.
static gboolean is_use(const char *statement, const char *at, const char *name) {
  if (!g_str_has_prefix(at, name) || words_name_end(at) != at + strlen(name))
    return FALSE;
  if (at >= statement + 2 && (g_str_has_prefix(at - 2, "->") || g_str_has_prefix(at - 2, "::")))
    return FALSE;
  return at == statement || at[-1] != '.';
}

static gboolean uses(const char *statement, const char *name) {
  for (const char *at = statement; *at; at = words_token_end(at, FALSE))
    if (is_use(statement, at, name))
      return TRUE;
  return FALSE;
}

static void parameter_clear(Parameter *parameter) {
  g_free(parameter->name);
  g_ptr_array_unref(parameter->values);
}

GArray *parameters_parse(const char **text, GError **error) {
  g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(Parameter));
  g_array_set_clear_func(parameters, (GDestroyNotify)parameter_clear);
  for (const char *end = NULL; (end = parameter_end(*text)); *text = end)
    if (!add_parameter(parameters, *text, error))
      return NULL;
  if (parameters->len == 0) {
    error_set(error, "a sweep takes values and a statement, as in "
                     "%%sweep B=64,128,256 kernel<<<n / B, B>>>(data)");
    return NULL;
  }
  for (guint i = 0; i < parameters->len; i++) {
    const char *name = g_array_index(parameters, Parameter, i).name;
    if (!uses(*text, name)) {
      error_set(error, "the statement does not use '%s'", name);
      return NULL;
    }
  }
  return g_steal_pointer(&parameters);
}

guint parameters_count(const GArray *parameters) {
  guint count = 1;
  for (guint i = 0; i < parameters->len; i++)
    count *= g_array_index(parameters, Parameter, i).values->len;
  return count;
}

const char *parameters_value(const GArray *parameters, guint parameter, guint combination) {
  for (guint i = parameters->len - 1; i > parameter; i--)
    combination /= g_array_index(parameters, Parameter, i).values->len;
  const GPtrArray *values = g_array_index(parameters, Parameter, parameter).values;
  return values->pdata[combination % values->len];
}

// A type must not be put in brackets, and `1<<10` or `n/2` must.
static gboolean needs_brackets(const char *value) {
  for (const char *at = value, *end = NULL; *at; at = end) {
    end = words_token_end(at, TRUE);
    if (words_name_end(at) > at)
      end = words_skip_arguments(end);
    else if (strchr("+-*/%&|^<>?", *at) && *end)
      return TRUE;
  }
  return FALSE;
}

char *parameters_apply(const GArray *parameters, guint combination, const char *statement) {
  GString *code = g_string_new(NULL);
  for (const char *at = statement, *end = NULL; *at; at = end) {
    end = words_token_end(at, FALSE);
    const char *value = NULL;
    for (guint i = 0; i < parameters->len; i++)
      if (is_use(statement, at, g_array_index(parameters, Parameter, i).name))
        value = parameters_value(parameters, i, combination);
    if (value)
      g_string_append_printf(code, needs_brackets(value) ? "(%s)" : "%s", value);
    else
      g_string_append_len(code, at, end - at);
  }
  return g_string_free(code, FALSE);
}
