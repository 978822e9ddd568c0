// Receives an instrumented kernel's gang calls, from either engine, and passes each to the part of
// the checker that its site names.
#include "device/cpu/helpers/helpers.h"
#include "device/tools/check/private.h"

// A worker looks at the clock after this many calls.
enum { CALLS_BETWEEN_POLLS = 2048 };

// Returns whether the lane should go ahead.
static gboolean call_for_lane(const CheckCall *call, guint lane) {
  CheckRun *run = call->run;
  const SimtGangOperand *operands = call->gang->operands;
  guint rank = call->gang->first + lane;
#define OPERAND(index) simt_gang_value(&operands[index], lane)
  switch (run->sites[call->site].operation) {
  case CHECK_ACQUIRE:
    check_acquire(run, rank, call->site, OPERAND(0), OPERAND(1));
    break;
  case CHECK_FENCE:
    check_fence(run, rank, &run->sites[call->site]);
    if (run->async && run->sites[call->site].flags & CHECK_IS_PROXY)
      check_async_fence(run, rank);
    break;
  case CHECK_ACCUMULATOR:
    check_report_accumulator(run, call->site, rank);
    break;
  case CHECK_UNFENCED_PRODUCT:
    check_report_unfenced_product(run, call->site, rank);
    break;
  case CHECK_LOCAL_VARIABLE:
    check_add_local(run, rank, OPERAND(0), OPERAND(1));
    break;
  case CHECK_DECLARATION:
    check_declare_local(run, call->site, rank, OPERAND(0));
    break;
  case CHECK_BAD_LOCAL:
    check_report_local(run, call->site, rank, OPERAND(0), OPERAND(1));
    break;
  case CHECK_UNSET_SCALAR:
    check_report_unset_scalar(run, call->site, rank);
    break;
  case CHECK_MALLOC:
    check_malloc(run, call->site, rank, OPERAND(0));
    break;
  default:
    return check_free(run, call->site, rank, OPERAND(0));
  }
#undef OPERAND
  return TRUE;
}

static __attribute__((noinline)) guint32 call_other(const CheckCall *call, CheckWarp *warp) {
  const SimtGang *gang = call->gang;
  guint32 skipped = 0;
  switch (call->run->sites[call->site].operation) {
  case CHECK_BLOCK:
    if (!gang->first)
      check_begin_block(call->run,
                        (guint64[]){gang->operands[0].values[0], gang->operands[1].values[0],
                                    gang->operands[2].values[0]});
    break;
  case CHECK_BARRIER:
    check_barrier(call);
    break;
  case CHECK_COLLECTIVE:
    check_collective(call);
    break;
  case CHECK_ISSUE:
    call->run->issue_site = call->site;
    break;
  case CHECK_SIDE_EFFECT:
    call->run->can_undo = FALSE;
    break;
  case CHECK_RETURN:
    warp->returned |= gang->lanes << gang->first % SIMT_WARP_SIZE;
    break;
  default:
    SIMT_EACH_BIT (lane, gang->lanes)
      skipped |= (guint32)!call_for_lane(call, lane) << lane;
  }
  return gang->lanes & ~skipped;
}

static guint32 cpu_tool_wide_gang(CpuWorker *worker, guint32 site, const SimtGang *gang) {
  CheckRun *run = (CheckRun *)worker->observer;
  if (run->is_paused)
    return gang->lanes;
  if (++run->calls % CALLS_BETWEEN_POLLS == 0) {
    check_sample_poll(run);
    check_pause_together(run);
  }
  CheckWarp *warp = &run->warps[gang->first / SIMT_WARP_SIZE];
  guint32 lanes = gang->lanes << gang->first % SIMT_WARP_SIZE;
  if (warp->waiting & lanes)
    check_pass_barrier(run);
  if (warp->missing & lanes)
    check_missing_lanes(run, gang->first / SIMT_WARP_SIZE, lanes, site);
  if (!check_is_access(&run->sites[site]))
    return call_other(&(CheckCall){.run = run, .site = site, .gang = gang}, warp);
  warp->returned &= ~lanes;
  return check_access(run, site, gang);
}

static gboolean cpu_tool_gang(CpuWorker *worker, guint32 site, guint64 first, guint64 second,
                              guint64 third) {
  CheckRun *run = (CheckRun *)worker->observer;
  SimtGang *gang = &run->one_thread;
  gang->first = worker->exact->current - worker->exact->threads;
  gang->operands[0].values[0] = first;
  gang->operands[1].values[0] = second;
  gang->operands[2].values[0] = third;
  if (check_is_access(&run->sites[site]))
    run->threads[gang->first].last_site = site;
  return cpu_tool_wide_gang(worker, site, gang) != 0;
}

void *check_resolve(const char *name, G_GNUC_UNUSED void *unused) {
  if (g_str_equal(name, SIMT_WIDE_GANG_CALL_NAME))
    return cpu_tool_wide_gang;
  return g_str_has_prefix(name, SIMT_GANG_CALL_NAME) ? (void *)cpu_tool_gang
                                                     : cpu_resolve_helper(name, NULL);
}
