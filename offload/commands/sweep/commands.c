#include "offload/commands/sweep/commands.h"

#include "base/util/error.h"
#include "offload/commands/common/options.h"
#include "offload/commands/display/text.h"
#include "offload/commands/profile/measuring.h"
#include "offload/commands/sweep/sweep.h"

static gboolean read_ranking(const char *name, Trials *trials, GError **error) {
  trials->is_timed = g_str_equal(name, "time");
  if (trials->is_timed || g_str_equal(name, "estimate"))
    return TRUE;
  g_autoptr(GString) names = g_string_new("estimate, time");
  for (trials->count = 0; trials->count < REPORT_COUNT_COUNT; trials->count++) {
    if (g_str_equal(name, report_count_names[trials->count]))
      return TRUE;
    g_string_append_printf(names, ", %s", report_count_names[trials->count]);
  }
  g_autofree char *safe_name = text_sanitize(name);
  return error_set(error, "--by takes one of %s, not '%s'", names->str, safe_name);
}

// With no option that says otherwise, the CPU device estimates and a GPU measures.
static gboolean choose_method(Trials *trials, const char *by, const char *gpu, GError **error) {
  gboolean repeats = trials->plan.loops || trials->plan.runs;
  trials->is_timed = !gpu && (repeats || device_is_gpu(session_device(trials->session)));
  trials->may_time_instead = !by && !gpu && !trials->is_timed;
  if (by && !read_ranking(by, trials, error))
    return FALSE;
  if (trials->is_timed ? gpu != NULL : repeats)
    return error_set(error, "-n and -r are for measured times, and --gpu is for estimates");
  if (!(trials->card = measuring_card(trials->session, gpu, error)))
    return FALSE;
  trials->shows_both =
      trials->is_timed && !repeats && device_is_gpu(session_device(trials->session));
  if (trials->is_timed && !trials->same)
    return TRUE;
  trials->snapshot = snapshot_take(trials->session, error);
  return trials->snapshot != NULL;
}

ACTION(sweep) {
  g_autofree char *loops = NULL, *runs = NULL, *path = NULL, *by = NULL, *gpu = NULL, *same = NULL;
  const CommandOption options[] = {{"-n", &loops},  {"-r", &runs},     {"-o", &path}, {"--by", &by},
                                   {"--gpu", &gpu}, {"--same", &same}, {NULL}};
  const char *rest = options_read(argument, options, "time", error);
  if (!rest)
    return FALSE;
  g_auto(Trials) trials = {
      .session = session,
      .plan = {.source = source, .line = line, .indent = strlen("%sweep ") + (rest - argument)},
      .count = REPORT_COUNT_COUNT,
      .same = same};
  return repeat_read_counts(&trials.plan, loops, runs, error) &&
         choose_method(&trials, by, gpu, error) &&
         (trials.stopwatch = stopwatch_new(session, error)) &&
         sweep_run(&trials, rest, path, error);
}

const CommandType sweep_commands[] = {
    {"sweep", "NAME=VALUES STATEMENT",
     "Rank a statement's variants by time, with a table and a plot", sweep, COMMAND_ENDS_PART,
     "Each value takes the place of NAME in the statement, so it can be a template argument:\n"
     "  %sweep B=64,128,256 reduce<B><<<n / B, B>>>(in, out)\n"
     "VALUES may be ranges: 1..8, 0..100+25, 32..1024*2. Several names give every combination.\n"
     "The CPU device ranks by the time that %estimate gives, and a GPU by measured time.\n"
     "Options, which come first:\n"
     "  --gpu NAME          the card to estimate for\n"
     "  --by WHAT           estimate, time, or a count such as bank_conflicts or dram_bytes\n"
     "  --same POINTER      drop the variants that leave other values there than the first\n"
     "  -n LOOPS, -r RUNS   measure time, as in %timeit\n"
     "  -o FILE.svg         write the plot"},
    {NULL},
};
