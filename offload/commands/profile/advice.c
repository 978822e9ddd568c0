#include "offload/commands/profile/advice.h"

#include "offload/commands/timing/stopwatch.h"

enum { MOST_ADVICE = 3 };
// A smaller share of the kernel's time is not worth a change.
#define LEAST_SAVING 0.02

typedef struct {
  Estimator *estimator;
  const Report *report;
  GArray *advice;
} Adviser;

// The change is a phrase such as "Coalescing its loads".
static void add_advice(const Adviser *adviser, CpuPlace place, double seconds, const char *change) {
  double share = seconds / adviser->report->estimate.seconds;
  if (share < LEAST_SAVING)
    return;
  g_autofree char *line = report_place(place), *time = stopwatch_format(seconds);
  Advice advice = {.place = place,
                   .seconds = seconds,
                   .text = g_strdup_printf("%s%s%s could save %s (%d%%).", place.file ? line : "",
                                           place.file ? ": " : "", change, time,
                                           (int)(100 * share + 0.5))};
  g_array_append_val(adviser->advice, advice);
}

static void try_change(const Adviser *adviser, CpuPlace place, EstimateChange kind,
                       const char *change) {
  const Report *report = adviser->report;
  Estimate changed = estimator_run(adviser->estimator, report->kernel, kind, place);
  add_advice(adviser, place, report->estimate.seconds - changed.seconds, change);
}

static void try_layout(const Adviser *adviser, const ProfileLine *line) {
  static const char *const changes[PROFILE_TRAFFICS] = {
      [PROFILE_LOADS] = "coalescing its loads",
      [PROFILE_STORES] = "coalescing its stores",
      [PROFILE_SHARED] = "removing its bank conflicts",
      [PROFILE_LOCAL] = "using one index of the local array in all lanes",
      [PROFILE_CONSTANT] = "reading one constant in all lanes"};
  guint64 most = 0;
  const char *change = NULL;
  for (int kind = 0; kind < PROFILE_TRAFFICS; kind++) {
    guint64 excess = line->traffic[kind].cost - line->traffic[kind].least_cost;
    change = excess > most ? changes[kind] : change;
    most = MAX(most, excess);
  }
  if (change)
    try_change(adviser, line->place, ESTIMATE_BEST_LAYOUT, change);
}

// How much of the bounding unit's work is the line's.
static double load_of(const ProfileLine *line, EstimateBound bound) {
  switch (bound) {
  case ESTIMATE_DRAM:
  case ESTIMATE_L2:
    return (double)(line->traffic[PROFILE_LOADS].cost + line->traffic[PROFILE_STORES].cost) +
           line->units[PROFILE_LOCAL_STORES];
  case ESTIMATE_L1:
  case ESTIMATE_SHARED:
    return line->units[PROFILE_L1];
  case ESTIMATE_TENSOR:
    return line->units[PROFILE_TENSOR];
  case ESTIMATE_ATOMICS:
    return line->units[PROFILE_ATOMIC];
  default:
    return line->units[PROFILE_ISSUE];
  }
}

static void try_less_work(const Adviser *adviser) {
  static const char *const changes[ESTIMATE_BOUND_COUNT] = {
      [ESTIMATE_DRAM] = "moving half the data, by reuse, fusion or a narrower type,",
      [ESTIMATE_L2] = "halving its accesses, by reusing data within a block,",
      [ESTIMATE_L1] = "halving its accesses, by reusing values in registers,",
      [ESTIMATE_SHARED] = "halving its accesses, by reusing values in registers,",
      [ESTIMATE_ARITHMETIC] = "halving its instructions, by cheaper operations or tensor cores,",
      [ESTIMATE_TENSOR] = "factors of half the width",
      [ESTIMATE_ATOMICS] = "halving its atomic operations, by combining values first,"};
  EstimateBound bound = adviser->report->estimate.bound;
  const GPtrArray *configurations = adviser->report->kernel->configurations;
  const ProfileLine *heaviest = NULL;
  for (guint each = 0; each < configurations->len; each++) {
    const GArray *lines = ((ProfileLaunches *)configurations->pdata[each])->lines;
    for (guint i = 0; i < lines->len; i++) {
      const ProfileLine *line = &g_array_index(lines, ProfileLine, i);
      heaviest = heaviest && load_of(heaviest, bound) >= load_of(line, bound) ? heaviest : line;
    }
  }
  if (heaviest)
    try_change(adviser, heaviest->place, ESTIMATE_HALF_WORK, changes[bound]);
}

static void advise_on_bound(const Adviser *adviser) {
  const Report *report = adviser->report;
  const Estimate *estimate = &report->estimate;
  double part = estimate->parts[estimate->bound];
  const CpuPlace whole = {0};
  if (estimate->bound == ESTIMATE_LAST_WAVE)
    add_advice(adviser, whole, part, "More or smaller blocks, to keep every multiprocessor busy,");
  else if (estimate->bound == ESTIMATE_LATENCY)
    try_change(adviser, whole, ESTIMATE_HALF_WAITING,
               "Halving its waits, by more resident warps or more independent loads in each,");
  else if (estimate->bound != ESTIMATE_LAUNCH)
    try_less_work(adviser);
  else if (report->launches > 1)
    add_advice(adviser, whole, part - part / (double)report->launches,
               "Doing its work in one launch");
}

static int compare_advice(const void *first, const void *second) {
  double one = ((const Advice *)first)->seconds, other = ((const Advice *)second)->seconds;
  return (one < other) - (one > other);
}

static void clear_advice(void *advice) { g_free(((Advice *)advice)->text); }

// Less work is suggested only where a better layout would not help, since that is the easier
// change.
GArray *advice_for(Estimator *estimator, const Report *report) {
  Adviser adviser = {.estimator = estimator,
                     .report = report,
                     .advice = g_array_new(FALSE, FALSE, sizeof(Advice))};
  g_array_set_clear_func(adviser.advice, clear_advice);
  if (report->problem)
    return adviser.advice;
  for (guint i = 0; i < report->kernel->lines->len; i++)
    try_layout(&adviser, &g_array_index(report->kernel->lines, ProfileLine, i));
  if (!adviser.advice->len || report->estimate.bound >= ESTIMATE_ATOMICS)
    advise_on_bound(&adviser);
  g_array_sort(adviser.advice, compare_advice);
  return g_array_set_size(adviser.advice, MIN(adviser.advice->len, MOST_ADVICE));
}
