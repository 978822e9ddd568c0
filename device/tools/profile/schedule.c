// Works out how long a warp waits for its own results in each basic block. ptxas is taken to order
// a block's instructions as well as their dependences allow, so the wait is the longest chain of
// them. A result that is not ready at the end of a block delays the block that uses it, except that
// a loop waits for earlier loads before it starts, and not in each iteration. The function is
// scheduled for two latencies of global memory, and the difference gives the trips to memory that
// cannot overlap.
#include "device/tools/profile/private.h"

#include <math.h>

enum { SHARED_LATENCY = 28, CONSTANT_LATENCY = 12 };
static const double global_latencies[2] = {32, 544};

static gboolean waits_for_all_copies(const PtxStatement *statement) {
  if (!profile_is(statement, "cp"))
    return FALSE;
  return profile_has(statement, "wait_all") ||
         (profile_has(statement, "wait_group") && statement->operands->len &&
          ((PtxOperand *)statement->operands->pdata[0])->value == 0);
}

static double latency_of(const ProfileStep *step, const ProfileAccess *access, guint which) {
  if (access->space == PROFILE_IN_CONSTANT)
    return step->reads->len ? CONSTANT_LATENCY : 0;
  return access->space == PROFILE_IN_SHARED || access->space == PROFILE_IN_LOCAL
             ? SHARED_LATENCY
             : global_latencies[which];
}

void profile_schedule(ProfileSchedule *schedule, const ProfileStep *step, const ProfileCost *cost,
                      const ProfileAccess *access) {
  const PtxStatement *statement = step->statement;
  gboolean waits = waits_for_all_copies(statement);
  gboolean is_fence =
      waits || cost->has_branch ||
      (!step->is_absorbed && profile_is(statement, "bar|barrier|membar|fence|bra|brx|call"));
  for (guint which = 0; which < G_N_ELEMENTS(schedule->at); which++) {
    __auto_type at = &schedule->at[which];
    double issue = is_fence ? fmax(at->end, waits ? at->copied : 0) : at->floor;
    for (guint i = 0; i < step->reads->len; i++)
      issue = fmax(issue, ((ProfileRegister *)step->reads->pdata[i])->ready[which]);
    // A load cannot pass a store that may be to the same place.
    if (access && access->use == PROFILE_READS && !profile_has(statement, "nc"))
      issue = fmax(issue, at->stored[access->space]);
    if (access && access->use != PROFILE_READS)
      at->stored[access->space] = fmax(at->stored[access->space], issue);
    double ready = issue + (access ? latency_of(step, access, which)
                            : profile_is(statement, "tex|tld4|suld") ? global_latencies[which]
                                                                     : cost->latency);
    for (guint i = 0; i < step->writes->len; i++)
      ((ProfileRegister *)step->writes->pdata[i])->ready[which] = ready;
    if (access && profile_is(statement, "cp"))
      at->copied = ready;
    else if (access && step->writes->len)
      at->loaded = fmax(at->loaded, ready);
    if (is_fence)
      issue = at->floor = ready;
    // An instruction that only renames a value does not wait for it.
    if (cost->latency || access || is_fence)
      at->end = fmax(at->end, issue);
    if (step->enters_loop)
      at->end = fmax(at->end, at->loaded);
  }
}

ProfileWait profile_schedule_end(ProfileSchedule *schedule) {
  double lengths[2];
  for (guint which = 0; which < G_N_ELEMENTS(lengths); which++) {
    lengths[which] = schedule->at[which].end - schedule->at[which].start;
    schedule->at[which].start = schedule->at[which].floor = schedule->at[which].end;
  }
  double trips = fmax(lengths[1] - lengths[0], 0) / (global_latencies[1] - global_latencies[0]);
  return (ProfileWait){.cycles = fmax(lengths[0] - trips * global_latencies[0], 0), .trips = trips};
}
