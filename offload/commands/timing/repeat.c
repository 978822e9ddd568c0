#include "offload/commands/timing/repeat.h"

#include "offload/commands/statement.h"
#include "offload/commands/timing/ending.h"

// A run is long beside the clock's step and the wait for the device, and all take half a second.
#define RUN_SECONDS 0.01
#define TOTAL_SECONDS 0.5
#define SLOW_SECONDS 2.0
enum { MOST_LOOPS = 1000000000, MOST_RUNS = 21, FEWEST_RUNS = 5, SLOW_RUNS = 3 };

typedef struct Repeat {
  Stopwatch *stopwatch;
  const RepeatPlan *plan;
  Timing *timing;
  gboolean is_warm;
  GArray *times;
  GError *error;
} Repeat;

// The next of 1, 2, 5, 10, ... that should last long enough, within a factor of ten.
static guint64 more_loops(guint64 loops, double seconds) {
  double wanted = (double)loops * MIN(RUN_SECONDS / MAX(seconds, 1e-9), 10);
  for (guint64 power = 1;; power *= 10)
    for (const char *digit = "\1\2\5"; *digit; digit++)
      if ((double)(*digit * power) >= wanted && *digit * power > loops)
        return MIN(*digit * power, MOST_LOOPS);
}

static guint64 runs_for(double seconds) {
  return seconds > SLOW_SECONDS ? SLOW_RUNS
                                : (guint64)CLAMP(TOTAL_SECONDS / seconds, FEWEST_RUNS, MOST_RUNS);
}

// The first loop builds kernels and touches memory. Runs that turn out too short warm up further.
static void add_run(Repeat *repeat, Lap lap) {
  const RepeatPlan *plan = repeat->plan;
  Timing *timing = repeat->timing;
  if (!repeat->is_warm) {
    repeat->is_warm = TRUE;
    timing->loops = MAX(plan->loops, 1);
  } else if (!timing->runs && !plan->loops && lap.seconds < RUN_SECONDS &&
             timing->loops < MOST_LOOPS) {
    timing->loops = more_loops(timing->loops, lap.seconds);
  } else {
    if (!timing->runs)
      timing->runs = plan->runs ? plan->runs : runs_for(lap.seconds);
    double time = lap.seconds / (double)timing->loops;
    g_array_append_val(repeat->times, time);
    timing->total.seconds += lap.seconds;
    timing->total.host_seconds += lap.host_seconds;
  }
}

static long next_run(TandemInterpreter *self, int cuda_error) {
  Repeat *repeat = self->repeat;
  Timing *timing = repeat->timing;
  if (timing->has_started) {
    Lap lap;
    stopwatch_stop(repeat->stopwatch);
    if (!stopwatch_take_lap(repeat->stopwatch, &lap, &repeat->error) || cuda_error)
      return 0;
    add_run(repeat, lap);
    if (timing->runs && repeat->times->len == timing->runs)
      return 0;
    repeat->plan->on_run(repeat->times->len, timing->runs, repeat->plan->data);
  }
  timing->has_started = TRUE;
  stopwatch_start(repeat->stopwatch);
  return (long)timing->loops;
}

static int compare_times(const void *first, const void *second) {
  double one = *(const double *)first, other = *(const double *)second;
  return (one > other) - (one < other);
}

static double quantile(const GArray *sorted, double share) {
  double place = share * (sorted->len - 1);
  guint below = (guint)place;
  double low = g_array_index(sorted, double, below);
  double high = g_array_index(sorted, double, MIN(below + 1, sorted->len - 1));
  return low + (place - below) * (high - low);
}

static void summarise(GArray *times, Timing *timing) {
  g_array_sort(times, compare_times);
  timing->fastest = quantile(times, 0);
  timing->median = quantile(times, 0.5);
  timing->slowest = quantile(times, 1);
  if (timing->median > 0)
    timing->spread = (quantile(times, 0.75) - quantile(times, 0.25)) / 2 / timing->median;
}

// The statement, and then what keeps the optimiser from dropping a result that nothing uses.
static char *keep_result(const char *statement) {
  g_auto(StatementEnding) ending = ending_of(statement);
  if (ending.is_expression)
    return g_strdup_printf("%.*s, ::__tandem::keep()", (int)ending.length, statement);
  if (ending.variable)
    return g_strdup_printf("%.*s; %s, ::__tandem::keep()", (int)ending.length, statement,
                           ending.variable);
  return g_strdup(statement);
}

gboolean repeat_statement(TandemInterpreter *self, Stopwatch *stopwatch, const RepeatPlan *plan,
                          const char *statement, Timing *timing) {
  g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
  Repeat repeat = {stopwatch, plan, timing, .times = times};
  *timing = (Timing){.loops = 1};
  g_autofree char *body = keep_result(statement);
  executor_bind(self->executor, "__tandem_next_run", next_run, self);
  self->repeat = &repeat;
  gboolean succeeded =
      statement_run(self, plan->source, plan->line, plan->indent,
                    "while (long __tandem_loops = __tandem_next_run(cudaPeekAtLastError())) "
                    "for (; __tandem_loops--; ::__tandem::forget_memory()) do {",
                    body, "} while (0);");
  self->repeat = NULL;
  stopwatch_take_lap(stopwatch, &(Lap){0}, NULL);
  g_autoptr(GError) error = repeat.error;
  if (succeeded && (!timing->runs || times->len < timing->runs)) {
    g_autofree char *place = g_strdup_printf("%s:%u", plan->source->name, plan->line);
    return call_fail(self, place, "%s", error ? error->message : "the statement left its loop");
  }
  if (succeeded)
    summarise(times, timing);
  return succeeded;
}
