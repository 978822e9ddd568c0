#include "offload/commands/sweep/sweep.h"

#include "base/util/error.h"
#include "offload/commands/common/statement.h"
#include "offload/commands/display/chart.h"
#include "offload/commands/display/text.h"
#include "offload/commands/sweep/parameters.h"
#include "offload/commands/timing/progress_line.h"
#include "offload/session/call.h"
#include <math.h>

typedef struct {
  Trials *trials;
  const GArray *parameters;
  guint count;
  GArray *done; // A Trial for each combination that has been tried.
  guint best;   // The combination with the lowest score, or `count` while none has one.
  ProgressLine *progress;
} Sweep;

static const Trial *trial_at(const Sweep *sweep, guint combination) {
  return &g_array_index(sweep->done, Trial, combination);
}

static gboolean is_by_count(const Sweep *sweep) {
  return sweep->trials->count < REPORT_COUNT_COUNT;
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

static char *format_score(const Sweep *sweep, double score) {
  return is_by_count(sweep) ? formatted("%.0f", score) : stopwatch_format(score);
}

static void add_figures(const Sweep *sweep, const Trial *trial, GPtrArray *cells) {
  const ArchOccupancy *occupancy = &trial->estimate.occupancy;
  double best = trial_at(sweep, sweep->best)->score;
  g_ptr_array_add(cells, format_score(sweep, trial->score));
  if (sweep->trials->is_timed) {
    g_ptr_array_add(cells, formatted("± %.1f%%", 100 * trial->timing.spread));
    g_ptr_array_add(cells, stopwatch_format(trial->timing.fastest));
    if (sweep->trials->shows_both)
      g_ptr_array_add(cells, trial->estimate.seconds ? stopwatch_format(trial->estimate.seconds)
                                                     : g_strdup(""));
  } else {
    g_ptr_array_add(cells, is_by_count(sweep) ? stopwatch_format(trial->estimate.seconds)
                                              : formatted("%.0f%%", 100.0 * occupancy->warps /
                                                                        occupancy->most_warps));
    g_ptr_array_add(cells, g_strdup(estimate_bound_name(trial->estimate.bound)));
  }
  g_ptr_array_add(cells, best ? formatted("%.2f×", trial->score / best) : g_strdup(""));
}

static void add_table(const Sweep *sweep, Page *page) {
  const char *const *headings =
      sweep->trials->is_timed
          ? (const char *[]){"median", "spread", "fastest run",
                             sweep->trials->shows_both ? "estimate" : NULL, NULL}
      : is_by_count(sweep)
          ? (const char *[]){report_count_names[sweep->trials->count], "estimate", "bound", NULL}
          : (const char *[]){"estimate", "occupancy", "bound", NULL};
  g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < sweep->parameters->len; i++)
    g_ptr_array_add(cells, text_sanitize(parameter_at(sweep, i)->name));
  for (; *headings; headings++)
    g_ptr_array_add(cells, g_strdup(*headings));
  g_ptr_array_add(cells, g_strdup("over best"));
  guint columns = cells->len;
  for (guint row = 0; row < sweep->done->len; row++) {
    const Trial *trial = trial_at(sweep, row);
    for (guint i = 0; i < sweep->parameters->len; i++)
      g_ptr_array_add(cells, text_sanitize(parameters_value(sweep->parameters, i, row)));
    if (!isnan(trial->score))
      add_figures(sweep, trial, cells);
    else
      for (guint i = 0; i < columns - sweep->parameters->len; i++)
        g_ptr_array_add(cells, g_strdup(i ? "" : trial->dropped ? trial->dropped : "failed"));
  }
  page_add_table(page, cells, columns);
}

static void show_progress(const Sweep *sweep, guint64 done, guint64 runs) {
  g_auto(Page) page = page_new();
  g_autofree char *name = name_of(sweep, 0, sweep->done->len);
  g_autoptr(GString) line = g_string_new(NULL);
  g_string_printf(line, "%s %u of %u: %s", sweep->trials->is_timed ? "timing" : "estimating",
                  sweep->done->len + 1, sweep->count, name);
  if (runs)
    g_string_append_printf(line, ", run %zu of %zu", done + 1, runs);
  page_add_line(&page, line->str);
  if (sweep->done->len > 0)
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
  double highest = 0, unit = 1;
  for (guint i = 0; i < sweep->done->len; i++)
    highest = fmax(highest, trial_at(sweep, i)->score);
  g_autofree char *y_label =
      is_by_count(sweep)
          ? g_strdup(report_count_names[sweep->trials->count])
          : g_strdup_printf("%s time, %s", sweep->trials->is_timed ? "median" : "estimated",
                            stopwatch_unit(highest, &unit));
  g_autofree char *x_label = is_flat ? NULL : text_sanitize(parameter_at(sweep, 0)->name);
  g_autoptr(GPtrArray) ticks = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < sweep->count; i += lines)
    g_ptr_array_add(ticks, is_flat ? name_of(sweep, 0, i)
                                   : text_sanitize(parameters_value(sweep->parameters, 0, i)));
  g_autofree char *note = g_strndup(clock, strcspn(clock, ";"));
  g_auto(Chart) chart = chart_new();
  chart.note = note;
  chart.x = (ChartAxis){.label = x_label, .names = ticks};
  chart.y = (ChartAxis){.label = y_label, .high = 1.05 * highest / unit};
  for (guint line = 0; line < lines; line++) {
    g_autofree char *name = lines > 1 ? name_of(sweep, 1, line) : NULL;
    GArray *points = chart_add_line(&chart, name);
    for (guint i = line, x = 0; i < sweep->done->len; i += lines, x++)
      g_array_append_vals(points, &(ChartPoint){x, trial_at(sweep, i)->score / unit}, 1);
  }
  g_auto(Page) page = page_new();
  page_add_chart(&page, &chart);
  return page_deliver(session, &page, path, error);
}

// A line that says where the scores come from.
static char *describe_method(const Sweep *sweep) {
  const Trials *trials = sweep->trials;
  if (trials->is_timed)
    return stopwatch_describe(trials->stopwatch, &trial_at(sweep, sweep->best)->timing.total);
  gboolean is_doubtful = FALSE;
  for (guint i = 0; i < sweep->done->len; i++)
    is_doubtful |= trial_at(sweep, i)->is_doubtful;
  return g_strdup_printf("ranked by %s for the %s, not by this machine's time%s",
                         is_by_count(sweep) ? report_count_names[trials->count] : "estimated time",
                         trials->card->title,
                         is_doubtful ? "; %estimate has notes on what may make this wrong" : "");
}

static gboolean show_result(const Sweep *sweep, const char *path, GError **error) {
  const Trials *trials = sweep->trials;
  g_auto(Page) page = page_new();
  if (sweep->best == sweep->count) {
    gboolean has_failed = call_status(trials->session) != TANDEM_OK;
    if (!has_failed)
      add_table(sweep, &page);
    progress_line_show(sweep->progress, &page, FALSE);
    return !has_failed && error_set(error, "every variant was dropped");
  }
  g_autofree char *name = name_of(sweep, 0, sweep->best);
  g_autofree char *score = format_score(sweep, trial_at(sweep, sweep->best)->score);
  g_autofree char *conclusion =
      g_strdup_printf("best: %s, %s%s", name, score, trials->is_timed ? " per loop" : "");
  g_autofree char *method = describe_method(sweep);
  add_table(sweep, &page);
  page_add_title(&page, conclusion);
  page_add_line(&page, method);
  g_autofree char *card = g_strdup_printf("the estimates are for the %s", trials->card->title);
  page_add_line(&page, trials->shows_both ? card : NULL);
  progress_line_show(sweep->progress, &page, FALSE);
  return show_plot(trials->session, sweep, method, path, error);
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

// Tries the next combination, and returns whether to continue. Some values are expected to fail,
// such as a block size that is too large. But if the first two combinations both fail to compile,
// the statement itself is taken to be wrong.
static gboolean try_next(Sweep *sweep, const char *statement) {
  Session *session = sweep->trials->session;
  const RepeatPlan *plan = &sweep->trials->plan;
  guint next = sweep->done->len;
  show_progress(sweep, 0, 0);
  g_autofree char *code = parameters_apply(sweep->parameters, next, statement);
  call_clear_status(session);
  Trial trial = trial_run(sweep->trials, code);
  if (call_result(session)->was_interrupted || call_status(session) > TANDEM_FAILED)
    return FALSE;
  if (isnan(trial.score) && !trial.dropped) {
    g_autofree char *name = name_of(sweep, 0, next);
    call_report(session, TANDEM_MESSAGE_DIAGNOSTIC, "%s:%u: note: that was with %s\n",
                plan->source->name, plan->line, name);
  }
  g_array_append_val(sweep->done, trial);
  if (!isnan(trial.score) &&
      (sweep->best == sweep->count || trial.score < trial_at(sweep, sweep->best)->score))
    sweep->best = next;
  return next != 1 || trial.has_started || trial_at(sweep, 0)->has_started;
}

gboolean sweep_run(Trials *trials, const char *text, const char *path, GError **error) {
  Session *session = trials->session;
  const char *statement = text;
  g_autoptr(GArray) parameters = parameters_parse(&statement, error);
  if (!parameters)
    return FALSE;
  g_autoptr(GArray) done = g_array_new(FALSE, FALSE, sizeof(Trial));
  g_auto(ProgressLine) progress = progress_line_new(session, 0);
  guint count = parameters_count(parameters);
  Sweep sweep = {.trials = trials,
                 .parameters = parameters,
                 .count = count,
                 .done = done,
                 .best = count,
                 .progress = &progress};
  trials->plan.indent += statement - text;
  trials->plan.on_run = on_run;
  trials->plan.data = &sweep;
  warn_of_macros(session, &sweep, &trials->plan);
  TandemStatus worst = call_status(session);
  for (gboolean continues = worst == TANDEM_OK; continues && done->len < count;) {
    continues = try_next(&sweep, statement);
    worst = MAX(worst, call_status(session));
  }
  call_set_status(session, worst);
  return worst != TANDEM_FATAL && show_result(&sweep, path, error) && worst == TANDEM_OK;
}
