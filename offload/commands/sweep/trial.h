// Gives one variant of a swept statement its score, which is a time or a count.
#pragma once
#include "offload/commands/profile/report.h"
#include "offload/commands/profile/snapshot.h"
#include "offload/commands/timing/repeat.h"

// How the variants are tried. It owns the stopwatch, the snapshot and the expected values.
typedef struct {
  Session *session;
  RepeatPlan plan;
  Stopwatch *stopwatch;
  gboolean is_timed;         // The score is a measured time.
  gboolean shows_both;       // A GPU's variants are timed, and estimated as well.
  gboolean may_time_instead; // It becomes so if the first variant that runs launches no kernel.
  ReportCount count;         // The count that is the score, or REPORT_COUNT_COUNT for a time.
  const Card *card;
  Snapshot *snapshot; // The memory that each variant starts from. NULL if it is only timed.
  const char *same;   // A pointer to the values that every variant must give, as C++, or NULL.
  GBytes *expected;   // Those that the first variant gave.
} Trials;

void trials_clear(Trials *trials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trials, trials_clear)

typedef struct {
  double score;         // Lower is better. It is NaN if the variant has failed or was dropped.
  const char *dropped;  // Why it was dropped, in a few words, or NULL.
  gboolean has_started; // It compiled, even if it then failed.
  Timing timing;        // If it was timed.
  // Of its longest kernel, but with the time of all. That is 0 if it has not been estimated.
  Estimate estimate;
  gboolean is_doubtful; // %estimate would give a note on what may make that wrong.
} Trial;

// If the variant fails, that has been reported and the call's status says so.
Trial trial_run(Trials *trials, const char *statement);
