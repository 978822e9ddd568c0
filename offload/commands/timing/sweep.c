#include "offload/commands/timing/sweep.h"

#include "offload/commands/common/statement.h"
#include "offload/commands/display/chart.h"
#include "offload/commands/display/text.h"
#include "offload/commands/timing/parameters.h"
#include "offload/commands/timing/progress_line.h"
#include "offload/session/call.h"
#include <math.h>

typedef struct {
  const GArray *parameters;
  guint count;
  GArray *timings; // One for each combination tried. The median of one that failed is NaN.
  guint best;      // The fastest combination, or `count` while none has succeeded.
  ProgressLine *progress;
} Sweep;

static const Timing *timing_at(const Sweep *sweep, guint combination) {
  return &g_array_index(sweep->timings, Timing, combination);
}

static const Parameter *parameter_at(const Sweep *sweep, guint position) {
  return &g_array_index(sweep->parameters, Parameter, position);
}

// Such as "X=8 Y=4", for the parameters from the first on.
static char *name_of(const Sweep *sweep, guint first, guint combination) {
  g_autoptr(GString) name = g_string_new(NULL);
  for (guint i = first; i < sweep->parameters->len; i++)
    g_string_append_printf(name, "%s%s=%s", i > first ? " " : "", parameter_at(sweep, i)->name,
                           parameters_value(sweep->parameters, i, combination));
  return text_sanitize(name->str);
}

static char *formatted(const char *format, double number) {
  GString *text = g_string_new(NULL);
  text_append(text, format, number);
  return g_string_free(text, FALSE);
}

static void add_table(const Sweep *sweep, Page *page) {
  static const char *const headings[] = {"median", "spread", "fastest run", "over best"};
  g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < sweep->parameters->len; i++)
    g_ptr_array_add(cells, text_sanitize(parameter_at(sweep, i)->name));
  for (gsize i = 0; i < G_N_ELEMENTS(headings); i++)
    g_ptr_array_add(cells, g_strdup(headings[i]));
  guint columns = cells->len;
  for (guint row = 0; row < sweep->timings->len; row++) {
    const Timing *timing = timing_at(sweep, row);
    for (guint i = 0; i < sweep->parameters->len; i++)
      g_ptr_array_add(cells, text_sanitize(parameters_value(sweep->parameters, i, row)));
    if (isnan(timing->median)) {
      for (gsize i = 0; i < G_N_ELEMENTS(headings); i++)
        g_ptr_array_add(cells, g_strdup(i ? "" : "failed"));
      continue;
    }
    g_ptr_array_add(cells, stopwatch_format(timing->median));
    g_ptr_array_add(cells, formatted("± %.1f%%", 100 * timing->spread));
    g_ptr_array_add(cells, stopwatch_format(timing->fastest));
    g_ptr_array_add(cells,
                    formatted("%.2f×", timing->median / timing_at(sweep, sweep->best)->median));
  }
  page_add_table(page, cells, columns);
}

static void show_progress(const Sweep *sweep, guint64 done, guint64 runs) {
  g_auto(Page) page = page_new();
  g_autofree char *name = name_of(sweep, 0, sweep->timings->len);
  g_autoptr(GString) line = g_string_new(NULL);
  g_string_printf(line, "timing %u of %u: %s", sweep->timings->len + 1, sweep->count, name);
  if (runs)
    g_string_append_printf(line, ", run %zu of %zu", done + 1, runs);
  page_add_line(&page, line->str);
  if (sweep->timings->len > 0)
    add_table(sweep, &page);
  progress_line_show(sweep->progress, &page, TRUE);
}

static void on_run(guint64 done, guint64 runs, void *data) {
  const Sweep *sweep = data;
  if (progress_line_is_due(sweep->progress))
    show_progress(sweep, done, runs);
}

// The first parameter goes along the x axis, with a line for each combination of the others. If
// that would be too many lines, a single line goes through every combination.
static gboolean show_plot(Session *session, const Sweep *sweep, const char *clock, const char *path,
                          GError **error) {
  guint lines = sweep->count / parameter_at(sweep, 0)->values->len;
  gboolean is_flat = lines > CHART_MOST_LINES;
  lines = is_flat ? 1 : lines;
  double slowest = 0, unit_seconds = 0;
  for (guint i = 0; i < sweep->timings->len; i++)
    slowest = fmax(slowest, timing_at(sweep, i)->median);
  g_autofree char *y_label =
      g_strdup_printf("median time, %s", stopwatch_unit(slowest, &unit_seconds));
  g_autofree char *x_label = is_flat ? NULL : text_sanitize(parameter_at(sweep, 0)->name);
  g_autoptr(GPtrArray) ticks = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < sweep->count; i += lines)
    g_ptr_array_add(ticks, is_flat ? name_of(sweep, 0, i)
                                   : text_sanitize(parameters_value(sweep->parameters, 0, i)));
  g_autofree char *note = g_strndup(clock, strcspn(clock, ";"));
  g_auto(Chart) chart = chart_new();
  chart.note = note;
  chart.x = (ChartAxis){.label = x_label, .names = ticks};
  chart.y = (ChartAxis){.label = y_label, .high = 1.05 * slowest / unit_seconds};
  for (guint line = 0; line < lines; line++) {
    g_autofree char *name = lines > 1 ? name_of(sweep, 1, line) : NULL;
    GArray *points = chart_add_line(&chart, name);
    for (guint i = line, x = 0; i < sweep->timings->len; i += lines, x++)
      g_array_append_vals(points, &(ChartPoint){x, timing_at(sweep, i)->median / unit_seconds}, 1);
  }
  g_auto(Page) page = page_new();
  page_add_chart(&page, &chart);
  return page_deliver(session, &page, path, error);
}

static gboolean show_result(Session *session, const Sweep *sweep, const Stopwatch *stopwatch,
                            const char *path, GError **error) {
  g_auto(Page) page = page_new();
  if (sweep->best == sweep->count) {
    progress_line_show(sweep->progress, &page, FALSE);
    return FALSE;
  }
  const Timing *best = timing_at(sweep, sweep->best);
  g_autofree char *name = name_of(sweep, 0, sweep->best);
  g_autofree char *time = stopwatch_format(best->median);
  g_autofree char *conclusion = g_strdup_printf("best: %s, %s per loop", name, time);
  g_autofree char *clock = stopwatch_describe(stopwatch, &best->total);
  add_table(sweep, &page);
  page_add_title(&page, conclusion);
  page_add_line(&page, clock);
  progress_line_show(sweep->progress, &page, FALSE);
  return show_plot(session, sweep, clock, path, error);
}

// Warns if a parameter is also a macro. Code that was compiled with the macro does not see the
// sweep's values.
static void warn_of_macros(Session *session, const Sweep *sweep, const RepeatPlan *plan) {
  g_autoptr(GString) code = g_string_new(NULL);
  for (guint i = 0; i < sweep->parameters->len; i++)
    g_string_append_printf(code,
                           "#ifdef %1$s\n#line %2$u\n#warning outside this statement, the macro "
                           "%1$s keeps its own value\n#endif\n",
                           parameter_at(sweep, i)->name, plan->line);
  statement_run(session, plan->source, plan->line, 0, code->str, "", "");
}

// Times the next combination, and returns whether to continue. Some values are expected to fail,
// such as a block size that is too large. But if the first two combinations both fail to compile,
// the statement itself is taken to be wrong.
static gboolean try_next(Session *session, Sweep *sweep, Stopwatch *stopwatch,
                         const RepeatPlan *plan, const char *statement) {
  guint next = sweep->timings->len;
  show_progress(sweep, 0, 0);
  g_autofree char *code = parameters_apply(sweep->parameters, next, statement);
  Timing timing;
  call_clear_status(session);
  gboolean succeeded = repeat_statement(session, stopwatch, plan, code, &timing);
  if (call_result(session)->was_interrupted || call_status(session) > TANDEM_FAILED)
    return FALSE;
  if (!succeeded) {
    g_autofree char *name = name_of(sweep, 0, next);
    call_report(session, TANDEM_MESSAGE_DIAGNOSTIC, "%s:%u: note: that was with %s\n",
                plan->source->name, plan->line, name);
    timing.median = NAN;
  }
  g_array_append_val(sweep->timings, timing);
  if (succeeded &&
      (sweep->best == sweep->count || timing.median < timing_at(sweep, sweep->best)->median))
    sweep->best = next;
  return next != 1 || timing.has_started || timing_at(sweep, 0)->has_started;
}

gboolean sweep_run(Session *session, Stopwatch *stopwatch, const RepeatPlan *plan, const char *text,
                   const char *path, GError **error) {
  const char *statement = text;
  g_autoptr(GArray) parameters = parameters_parse(&statement, error);
  if (!parameters)
    return FALSE;
  g_autoptr(GArray) timings = g_array_new(FALSE, FALSE, sizeof(Timing));
  g_auto(ProgressLine) progress = progress_line_new(session, 0);
  guint count = parameters_count(parameters);
  Sweep sweep = {.parameters = parameters,
                 .count = count,
                 .timings = timings,
                 .best = count,
                 .progress = &progress};
  RepeatPlan each = *plan;
  each.indent += statement - text;
  each.on_run = on_run;
  each.data = &sweep;
  warn_of_macros(session, &sweep, plan);
  TandemStatus worst = call_status(session);
  for (gboolean continues = worst == TANDEM_OK; continues && timings->len < count;) {
    continues = try_next(session, &sweep, stopwatch, &each, statement);
    worst = MAX(worst, call_status(session));
  }
  call_set_status(session, worst);
  return worst != TANDEM_FATAL && show_result(session, &sweep, stopwatch, path, error) &&
         worst == TANDEM_OK;
}
