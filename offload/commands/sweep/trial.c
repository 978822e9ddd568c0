#include "offload/commands/sweep/trial.h"

#include "offload/commands/common/statement.h"
#include "offload/commands/profile/measuring.h"
#include "offload/session/call.h"

#include <math.h>

// Floating-point values count as equal if they differ by less than this share of the largest one,
// since variants add in different orders.
#define FLOAT_TOLERANCE 1e-3
#define DOUBLE_TOLERANCE 1e-9

// The generated code fills this in. It has the address as a number.
typedef struct {
  gint64 has_started, status;
  guint64 address, element_bytes, is_real;
} Outcome;

void trials_clear(Trials *trials) {
  g_clear_pointer(&trials->stopwatch, stopwatch_free);
  g_clear_pointer(&trials->snapshot, snapshot_free);
  g_clear_pointer(&trials->expected, g_bytes_unref);
}

// Runs the statement once. Reading the last error keeps a refused launch from failing the cell.
static const Outcome *run_once(const Trials *trials, const char *statement, const char *pointer,
                               Trial *trial) {
  Outcome *outcome = SESSION_STATE(trials->session, Outcome);
  *outcome = (Outcome){0};
  g_autofree char *before = g_strdup_printf("*(long *)%p = 1; do {", (void *)&outcome->has_started);
  g_autoptr(GString) after = g_string_new(NULL);
  g_string_printf(after, "} while (0); *(long *)%p = cudaGetLastError();",
                  (void *)&outcome->status);
  if (pointer)
    g_string_append_printf(
        after,
        "*(const volatile void **)%2$p = (%1$s); *(long *)%3$p = sizeof *(%1$s);"
        "*(long *)%4$p = __is_floating_point(__remove_cvref(decltype(*(%1$s))));",
        pointer, (void *)&outcome->address, (void *)&outcome->element_bytes,
        (void *)&outcome->is_real);
  const RepeatPlan *plan = &trials->plan;
  gboolean succeeded = statement_run(trials->session, plan->source, plan->line, plan->indent,
                                     before, statement, after->str);
  trial->has_started = outcome->has_started != 0;
  if (succeeded && outcome->status)
    trial->dropped = "cannot launch";
  return succeeded && !outcome->status ? outcome : NULL;
}

static double real_at(const void *values, gsize index, gsize element_bytes) {
  return element_bytes == sizeof(float) ? ((const float *)values)[index]
                                        : ((const double *)values)[index];
}

static gboolean are_close(GBytes *expected, GBytes *found, gsize element_bytes) {
  gsize count = g_bytes_get_size(expected) / element_bytes;
  const void *wanted = g_bytes_get_data(expected, NULL), *given = g_bytes_get_data(found, NULL);
  double largest = 0;
  for (gsize i = 0; i < count; i++)
    if (isfinite(real_at(wanted, i, element_bytes)))
      largest = fmax(largest, fabs(real_at(wanted, i, element_bytes)));
  double tolerance =
      largest * (element_bytes == sizeof(float) ? FLOAT_TOLERANCE : DOUBLE_TOLERANCE);
  for (gsize i = 0; i < count; i++) {
    double one = real_at(wanted, i, element_bytes), other = real_at(given, i, element_bytes);
    if (one != other && !(isnan(one) && isnan(other)) && !(fabs(one - other) <= tolerance))
      return FALSE;
  }
  return TRUE;
}

// Runs every block, and compares the values with those of the first variant.
static gboolean gives_same_values(Trials *trials, const char *statement, Trial *trial) {
  const Outcome *outcome = run_once(trials, statement, trials->same, trial);
  if (call_status(trials->session) == TANDEM_FATAL)
    return FALSE;
  g_autoptr(GBytes) found = outcome ? snapshot_read_now(trials->snapshot, outcome->address) : NULL;
  if (!snapshot_restore(trials->snapshot))
    return FALSE;
  if (!found)
    return outcome && call_fail(trials->session, NULL,
                                "--same takes a pointer to device, managed or pinned memory");
  if (!trials->expected)
    trials->expected = g_bytes_ref(found);
  gsize size = outcome->element_bytes;
  if (g_bytes_equal(trials->expected, found) ||
      (outcome->is_real && (size == sizeof(float) || size == sizeof(double)) &&
       g_bytes_get_size(found) == g_bytes_get_size(trials->expected) &&
       are_close(trials->expected, found, size)))
    return TRUE;
  trial->dropped = "other result";
  return FALSE;
}

static void add_kernels(const Trials *trials, const GArray *reports, Trial *trial) {
  double seconds = 0, count = 0;
  const char *problem = reports->len ? NULL : "no kernel";
  for (guint i = 0; i < reports->len; i++) {
    const Report *report = &g_array_index(reports, Report, i);
    if (report->problem)
      problem = report->estimate.occupancy.limit ? "cannot launch" : "not counted";
    if (report->estimate.seconds > trial->estimate.seconds)
      trial->estimate = report->estimate;
    trial->is_doubtful |= report->notes->len > 0;
    seconds += report->estimate.seconds;
    count += trials->count < REPORT_COUNT_COUNT ? report->counts[trials->count] : 0;
  }
  trial->estimate.seconds = problem ? 0 : seconds;
  if (trials->is_timed)
    return;
  trial->dropped = problem;
  if (!problem)
    trial->score = trials->count < REPORT_COUNT_COUNT ? count : seconds;
}

// Returns whether the statement has run.
static gboolean estimate(Trials *trials, const char *statement, Trial *trial) {
  Session *session = trials->session;
  g_autoptr(GError) error = NULL;
  Measuring measuring;
  if (!measuring_start(&measuring, session, trials->snapshot, TRUE, &error))
    return call_fail(session, NULL, "%s", error->message);
  gboolean has_run = run_once(trials, statement, NULL, trial) != NULL;
  if (call_status(session) == TANDEM_FATAL)
    return FALSE;
  measuring_stop(&measuring);
  has_run &= !trials->snapshot || snapshot_restore(trials->snapshot);
  if (has_run) {
    g_autoptr(Estimator) estimator = estimator_new(trials->card, session_toolkit(session));
    g_autoptr(GArray) reports = measuring_reports(&measuring, estimator);
    trials->is_timed |= trials->may_time_instead && !reports->len;
    trials->may_time_instead = FALSE;
    add_kernels(trials, reports, trial);
  }
  measuring_free(session, &measuring);
  return has_run;
}

Trial trial_run(Trials *trials, const char *statement) {
  Trial trial = {.score = NAN};
  if (trials->same && !gives_same_values(trials, statement, &trial))
    return trial;
  if ((!trials->is_timed || trials->shows_both) && !estimate(trials, statement, &trial))
    return trial;
  if (!trials->is_timed)
    return trial;
  if (repeat_statement(trials->session, trials->stopwatch, &trials->plan, statement, &trial.timing))
    trial.score = trial.timing.median;
  trial.has_started = trial.timing.has_started;
  if (trials->same && call_status(trials->session) != TANDEM_FATAL)
    snapshot_restore(trials->snapshot);
  return trial;
}
