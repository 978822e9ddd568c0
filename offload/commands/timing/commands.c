// The commands that measure time.
#include "offload/commands/commands.h"

#include "base/util/error.h"
#include "offload/cells/words.h"
#include "offload/commands/display/text.h"
#include "offload/commands/timing/ending.h"
#include "offload/commands/timing/sweep.h"
#include "offload/commands/timing/ticker.h"

enum { MOST_LOOPS = 1000000000, MOST_RUNS = 100000 };
// No loop that does any work takes less.
#define IDLE_SECONDS 1e-9

// The statement is a cell like any other, so what it defines stays.
ACTION(time_once) {
  g_auto(StatementEnding) ending = ending_of(argument);
  gboolean is_command = *argument == '%';
  g_autofree char *cell = g_strdup_printf("%*s%s%s", (int)strlen("%time "), "", argument,
                                          ending.is_expression || is_command ? "" : "\n;");
  if (source->flags & TANDEM_DEFINE_ONLY) {
    evaluate_cell(self, source, cell, line);
    return self->result.status == TANDEM_OK;
  }
  g_autoptr(Stopwatch) stopwatch = stopwatch_new(self, error);
  if (!stopwatch)
    return FALSE;
  self->stopwatch = stopwatch;
  evaluate_cell(self, source, cell, line);
  self->stopwatch = NULL;
  Lap lap;
  if (self->result.status != TANDEM_OK || !stopwatch_take_lap(stopwatch, &lap, error))
    return FALSE;
  g_autofree char *time = stopwatch_format(lap.seconds);
  g_autofree char *clock = stopwatch_describe(stopwatch, &lap);
  return command_say(self, g_strdup_printf("%s\n%s\n", time, clock));
}

static gboolean read_count(char letter, const char *value, guint64 most, guint64 *count,
                           GError **error) {
  return g_ascii_string_to_unsigned(value, 10, 1, most, count, NULL) ||
         error_set(error, "-%c takes a number from 1 to %zu, not '%s'", letter, most, value);
}

// Reads -n, -r and, unless path is NULL, -o. Returns the rest, or NULL.
static const char *read_options(const char *text, RepeatPlan *plan, char **path, GError **error) {
  const char *at = text;
  while (at[0] == '-' && at[1] && strchr(path ? "nro" : "nr", at[1]) &&
         (g_ascii_isspace(at[2]) || g_ascii_isdigit(at[2]))) {
    const char *start = words_skip_space(at + 2);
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
    at = words_skip_space(end + (*end == '"'));
  }
  plan->indent += at - text;
  if (*words_skip_space(at))
    return words_check_closed(at, error) ? at : NULL;
  error_set(error, "there is no statement to time");
  return NULL;
}

static void show_run(guint64 done, guint64 runs, void *ticker) {
  if (!ticker_is_due(ticker))
    return;
  g_auto(Page) page = page_new();
  g_autofree char *line = g_strdup_printf("timing: run %zu of %zu", done + 1, runs);
  page_add_line(&page, runs ? line : "timing: warming up");
  ticker_show(ticker, &page, TRUE);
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

ACTION(time_often) {
  g_auto(Ticker) ticker = ticker_new(self, 1);
  RepeatPlan plan = {source, line, strlen("%timeit "), .on_run = show_run, .data = &ticker};
  const char *statement = read_options(argument, &plan, NULL, error);
  g_autoptr(Stopwatch) stopwatch = statement ? stopwatch_new(self, error) : NULL;
  if (!stopwatch)
    return FALSE;
  Timing timing;
  gboolean succeeded = repeat_statement(self, stopwatch, &plan, statement, &timing);
  g_auto(Page) page = page_new();
  if (succeeded)
    describe(&timing, stopwatch, &page);
  ticker_show(&ticker, &page, FALSE);
  return succeeded;
}

ACTION(sweep) {
  RepeatPlan plan = {source, line, strlen("%sweep ")};
  g_autofree char *path = NULL;
  const char *rest = read_options(argument, &plan, &path, error);
  g_autoptr(Stopwatch) stopwatch = rest ? stopwatch_new(self, error) : NULL;
  return stopwatch && sweep_run(self, stopwatch, &plan, rest, path, error);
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
    {"timeit", "STATEMENT", "Run a statement many times, and give its median time", time_often,
     COMMAND_ENDS_PART, CLOCK "\nThe spread is half the interquartile range.\n" COUNTS},
    {NULL},
};
