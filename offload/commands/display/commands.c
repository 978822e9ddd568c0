#include "offload/commands/display/commands.h"

#include "base/util/error.h"
#include "offload/cells/words.h"
#include "offload/commands/common/statement.h"

// The options whose values are text, which needs no quotes unless it has spaces.
#define TEXT_OPTIONS " title file colors xlabel ylabel logscale "

typedef struct {
  GString *arguments; // Each keeps its column, so that diagnostics point to it.
  GString *options, *labels;
} Call;

static void append_option(GString *code, const char *name, const char *text, const char *end) {
  g_string_append_printf(code, ", ::tandem::%s(\"", name);
  for (; text < end; text++)
    g_string_append_printf(code, g_ascii_isalnum(*text) ? "%c" : "\\%03o", (guchar)*text);
  g_string_append(code, "\")");
}

// Returns where the option's value ends.
static const char *add_option(Call *call, const char *name, const char *value) {
  g_autofree char *word = g_strdup_printf(" %s ", name);
  const char *end = words_expression_end(value);
  if (strstr(TEXT_OPTIONS, word) && *value != '"') {
    end = value + strcspn(value, " \t");
    append_option(call->options, name, value, end);
    return end;
  }
  if (g_str_equal(name, "range") && *end == ',')
    end = words_expression_end(words_skip_space(end + 1));
  if (g_str_equal(name, "x")) {
    g_autoptr(GString) label = g_string_new(NULL);
    append_option(label, "xlabel", value, end);
    g_string_prepend(call->options, label->str);
  }
  g_string_append_printf(call->options, ", ::tandem::%s(%.*s)", name, (int)(end - value), value);
  return end;
}

static gboolean parse(Call *call, const char *line, const char *options, GError **error) {
  for (const char *at = words_skip_space(line), *end = NULL; *at;) {
    const char *equals = words_name_end(at);
    if (equals > at && equals[0] == '=' && equals[1] != '=') {
      g_autofree char *name = g_strndup(at, equals - at);
      g_auto(GStrv) known = g_strsplit(options, ", ", -1);
      if (!g_strv_contains((const char *const *)known, name))
        return error_set(error, "unknown option '%s'; there are %s", name, options);
      end = add_option(call, name, equals + 1);
      if (end == equals + 1 || (equals[1] == '"' && (end == equals + 2 || end[-1] != '"')))
        return error_set(error, "the value of '%s' is missing, or lacks its closing quote", name);
    } else {
      end = words_expression_end(at);
      if (end == at)
        return error_set(error, "an argument is missing before a comma");
      if (call->labels->len)
        g_string_append_c(call->arguments, ',');
      while (call->arguments->len < (gsize)(at - line))
        g_string_append_c(call->arguments, ' ');
      g_string_append_len(call->arguments, at, end - at);
      append_option(call->labels, "label", at, end);
    }
    at = words_skip_space(end);
    at = words_skip_space(at + (*at == ','));
  }
  return call->labels->len || error_set(error, "there is no data to look at");
}

static gboolean run(Session *session, const Source *source, guint line, const char *name,
                    const char *argument, const char *options, GError **error) {
  g_autoptr(GString) arguments = g_string_new(NULL);
  g_autoptr(GString) named = g_string_new(NULL);
  g_autoptr(GString) labels = g_string_new(NULL);
  g_autofree char *typed = g_strdup(argument);
  if (g_str_has_suffix(typed, ";"))
    typed[strlen(typed) - 1] = '\0';
  if (!parse(&(Call){.arguments = arguments, .options = named, .labels = labels}, typed, options,
             error) ||
      !words_check_closed(arguments->str, error))
    return FALSE;
  g_autofree char *before = g_strdup_printf("::tandem::%s(", name);
  g_string_append_printf(arguments, "\n#line %u\n%s%s)", line, named->str, labels->str);
  return statement_run(session, source, line, strlen(name) + 2, before, arguments->str, "");
}

ACTION(compare) {
  return run(session, source, line, "compare", argument, "rtol, atol, title, file", error);
}

ACTION(image) {
  return run(session, source, line, "image", argument,
             "range, colors, channels, pitch, title, file", error);
}

ACTION(plot) {
  return run(session, source, line, "plot", argument,
             "x, range, logscale, xlabel, ylabel, title, file", error);
}

ACTION(show) { return run(session, source, line, "show", argument, "pitch, title, file", error); }

#define DATA "Data is a pointer, array or vector, in host, device or managed memory.\n"

const CommandType display_commands[] = {
    {"compare", "A B [COUNT [TOLERANCE]]", "Report the largest error of A against B, and where",
     compare, COMMAND_ENDS_PART,
     DATA "A value may be off by atol + rtol * |B|. TOLERANCE sets both, and the default suits\n"
          "the type. In code, tandem::compare(a, b, count) says whether they agree.\n"
          "Options: rtol=NUMBER atol=NUMBER title=TEXT file=PATH"},
    {"image", "EXPR WIDTH HEIGHT", "Show data as a heat map or colour picture", image,
     COMMAND_ENDS_PART,
     DATA "Elements such as uchar3 and float4 are colours. In code, tandem::image(data, w, h).\n"
          "Options: range=LOW,HIGH colors=heat|gray channels=N pitch=BYTES title=TEXT\n"
          "file=PATH.png"},
    {"plot", "EXPR... [COUNT]", "Draw a line for each array", plot, COMMAND_ENDS_PART,
     DATA "In code, tandem::plot(y, count).\n"
          "Options: x=EXPR range=LOW,HIGH logscale=x|y|xy xlabel=TEXT ylabel=TEXT title=TEXT\n"
          "file=PATH.svg"},
    {"show", "EXPR [ROWS COLS]", "Show data as a table", show, COMMAND_ENDS_PART,
     DATA "One number is a count. In code, tandem::show(data, rows, columns).\n"
          "Options: pitch=BYTES title=TEXT file=PATH.html"},
    {NULL},
};
