#include "offload/commands/timing/commands.h"

#include "base/util/error.h"
#include "offload/cells/expression.h"
#include "offload/commands/display/text.h"
#include "offload/commands/timing/ending.h"
#include "offload/commands/timing/progress_line.h"
#include "offload/commands/timing/sweep.h"
#include "offload/session/call.h"
#include "offload/session/evaluate.h"
#include "offload/session/run.h"

enum { MOST_LOOPS = 1000000000, MOST_RUNS = 100000 };
// A loop that is faster than this has probably been optimised away.
#define IDLE_SECONDS 1e-9

static void start_stopwatch(void *stopwatch) { stopwatch_start(stopwatch); }

static void stop_stopwatch(void *stopwatch) { stopwatch_stop(stopwatch); }

// The statement is evaluated as an ordinary cell, so its definitions remain afterwards.
ACTION(time_once) {
  g_auto(StatementEnding) ending = ending_of(argument);
  gboolean is_command = *argument == '%';
  g_autofree char *cell = g_strdup_printf("%*s%s%s", (int)strlen("%time "), "", argument,
                                          ending.is_expression || is_command ? "" : "\n;");
  if (source->flags & TANDEM_DEFINE_ONLY) {
    evaluate_cell(session, source, cell, line);
    return call_status(session) == TANDEM_OK;
  }
  g_autoptr(Stopwatch) stopwatch = stopwatch_new(session, error);
  if (!stopwatch)
    return FALSE;
  RunObserver observer = {
      .on_call = start_stopwatch, .on_finish = stop_stopwatch, .data = stopwatch};
  run_observe(session, &observer);
  evaluate_cell(session, source, cell, line);
  run_observe(session, NULL);
  Elapsed elapsed;
  if (call_status(session) != TANDEM_OK || !stopwatch_take_elapsed(stopwatch, &elapsed, error))
    return FALSE;
  g_autofree char *time = stopwatch_format(elapsed.seconds);
  g_autofree char *clock = stopwatch_describe(stopwatch, &elapsed);
  return command_output(session, g_strdup_printf("%s\n%s\n", time, clock));
}

static gboolean read_count(char letter, const char *value, guint64 most, guint64 *count,
                           GError **error) {
  return g_ascii_string_to_unsigned(value, 10, 1, most, count, NULL) ||
         error_set(error, "-%c takes a number from 1 to %zu, not '%s'", letter, most, value);
}

// Reads -n, -r and, unless path is NULL, -o. Returns the text after them, or NULL on failure.
static const char *read_options(const char *text, RepeatPlan *plan, char **path, GError **error) {
  const char *at = text;
  while (at[0] == '-' && at[1] && strchr(path ? "nro" : "nr", at[1]) &&
         (g_ascii_isspace(at[2]) || g_ascii_isdigit(at[2]))) {
    const char *start = at + 2 + strspn(at + 2, " \t");
    gboolean is_quoted = *start == '"';
    const char *end = start + is_quoted + strcspn(start + is_quoted, is_quoted ? "\"" : " \t");
    g_autofree char *value = g_strndup(start + is_quoted, end - start - is_quoted);
    if ((at[1] == 'n' && !read_count('n', value, MOST_LOOPS, &plan->loops, error)) ||
        (at[1] == 'r' && !read_count('r', value, MOST_RUNS, &plan->runs, error)))
      return NULL;
    if (at[1] == 'o' && path) {
      g_free(*path);
      *path = g_steal_pointer(&value);
    }
    at = token_first(end + (*end == '"')).start;
  }
  plan->indent += at - text;
  if (token_first(at).kind != TOKEN_END)
    return expression_check_closed(at, error) ? at : NULL;
  error_set(error, "there is no statement to time");
  return NULL;
}

static void show_run(guint64 done, guint64 runs, void *progress) {
  if (!progress_line_is_due(progress))
    return;
  g_auto(Page) page = page_new();
  g_autofree char *line = g_strdup_printf("timing: run %zu of %zu", done + 1, runs);
  page_add_line(&page, runs ? line : "timing: warming up");
  progress_line_show(progress, &page, TRUE);
}

static void describe(const Timing *timing, const Stopwatch *stopwatch, Page *page) {
  g_autofree char *median = stopwatch_format(timing->median);
  g_autofree char *fastest = stopwatch_format(timing->fastest);
  g_autofree char *slowest = stopwatch_format(timing->slowest);
  g_autofree char *clock = stopwatch_describe(stopwatch, &timing->total);
  g_autoptr(GString) line = g_string_new(NULL);
  text_append(line,
              "%s per loop ± %.1f%% (median of %zu run%s of %zu loop%s; fastest %s, slowest %s)",
              median, 100 * timing->spread, timing->runs, timing->runs == 1 ? "" : "s",
              timing->loops, timing->loops == 1 ? "" : "s", fastest, slowest);
  page_add_line(page, line->str);
  page_add_line(page, clock);
  if (timing->median < IDLE_SECONDS)
    page_add_line(page,
                  "that is about an empty loop's time: the optimiser may have removed the work");
  g_string_truncate(page->html, 0);
}

ACTION(time_repeatedly) {
  g_auto(ProgressLine) progress = progress_line_new(session, 1);
  RepeatPlan plan = {.source = source,
                     .line = line,
                     .indent = strlen("%timeit "),
                     .on_run = show_run,
                     .data = &progress};
  const char *statement = read_options(argument, &plan, NULL, error);
  g_autoptr(Stopwatch) stopwatch = statement ? stopwatch_new(session, error) : NULL;
  if (!stopwatch)
    return FALSE;
  Timing timing;
  gboolean succeeded = repeat_statement(session, stopwatch, &plan, statement, &timing);
  g_auto(Page) page = page_new();
  if (succeeded)
    describe(&timing, stopwatch, &page);
  progress_line_show(&progress, &page, FALSE);
  return succeeded;
}

ACTION(sweep) {
  RepeatPlan plan = {.source = source, .line = line, .indent = strlen("%sweep ")};
  g_autofree char *path = NULL;
  const char *rest = read_options(argument, &plan, &path, error);
  g_autoptr(Stopwatch) stopwatch = rest ? stopwatch_new(session, error) : NULL;
  return stopwatch && sweep_run(session, stopwatch, &plan, rest, path, error);
}

#define CLOCK                                                                                      \
  "The time includes the device work that the statement queues, and leaves compiling out.\n"       \
  "A GPU is timed by device events, and the CPU device by the wall clock."
#define COUNTS "Options, which come first: -n LOOPS in each run, -r RUNS"

const CommandType timing_commands[] = {
    {"sweep", "NAME=VALUES STATEMENT", "Time a statement for each value, with a table and a plot",
     sweep, COMMAND_ENDS_PART,
     "Each value takes the place of NAME in the statement, so it can be a template argument:\n"
     "  %sweep B=64,128,256 reduce<B><<<n / B, B>>>(in, out)\n"
     "VALUES may be ranges: 1..8, 0..100+25, 32..1024*2. Several names give every "
     "combination.\n" COUNTS ", -o FILE.svg for the plot"},
    {"time", "STATEMENT", "Run a statement once, and say how long it took", time_once,
     COMMAND_DEFINES, CLOCK},
    {"timeit", "STATEMENT", "Run a statement many times, and give its median time", time_repeatedly,
     COMMAND_ENDS_PART, CLOCK "\nThe spread is half the interquartile range.\n" COUNTS},
    {NULL},
};
