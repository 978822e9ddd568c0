// Runs a statement under the profiler, for the commands that estimate its time on a card. On a GPU,
// each launch is counted on a replica and then timed.
#pragma once
#include "offload/commands/profile/replica.h"
#include "offload/commands/profile/report.h"

// The card with this name. For NULL, the session's own GPU if it is in the table, and otherwise the
// usual card of the session's architecture.
const Card *measuring_card(Session *session, const char *name, GError **error);

typedef struct {
  Profiler *profiler; // NULL if nothing is counted.
  Replica *replica;   // NULL on the CPU device.
  Timeline *timeline; // NULL if nothing is timed.
} Measuring;

// For %profile: times everything, and on the CPU device counts every block.
Measuring measuring_start_profile(Session *session);
// The snapshot may be NULL.
gboolean measuring_start(Measuring *measuring, Session *session, Snapshot *snapshot,
                         gboolean takes_samples, GError **error);
// The device must be idle.
void measuring_stop(const Measuring *measuring);
// A Report for each kernel, in order of first launch. They last until measuring_free.
GArray *measuring_reports(const Measuring *measuring, Estimator *estimator);
// As in teardown, it frees nothing that a cell's thread may still be using.
void measuring_free(Session *session, const Measuring *measuring);
