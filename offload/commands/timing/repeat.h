// Runs a statement over and over, in runs of many loops, to learn how long one takes.
#pragma once
#include "offload/commands/timing/stopwatch.h"

typedef struct {
  const Source *source;
  guint line;
  gsize indent;
  guint64 loops, runs; // 0 to choose them.
  // Called after each run, with 0 of 0 during the warm-up.
  void (*on_run)(guint64 done, guint64 runs, void *data);
  void *data;
} RepeatPlan;

// Times are for one loop.
typedef struct {
  guint64 loops, runs;
  double median, fastest, slowest;
  double spread; // Half the interquartile range, as a share of the median.
  Lap total;
  gboolean has_started; // It compiled, even if it then failed.
} Timing;

// A failure has been reported.
gboolean repeat_statement(TandemInterpreter *self, Stopwatch *stopwatch, const RepeatPlan *plan,
                          const char *statement, Timing *timing);
