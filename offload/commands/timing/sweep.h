// %sweep: times a statement for each combination of values, and shows a table and a plot.
#pragma once
#include "offload/commands/timing/repeat.h"

// text is the parameters and the statement, and starts at the plan's indent. path is a file for the
// plot, or NULL. Returns FALSE with an error, or with none if it has reported the failure.
gboolean sweep_run(Session *session, Stopwatch *stopwatch, const RepeatPlan *plan, const char *text,
                   const char *path, GError **error);
