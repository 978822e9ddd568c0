// Checks that the right threads reach each barrier and warp collective. A GPU does not wait for
// threads that have exited, and programs rely on that. So a thread that has left by a `return`
// statement is never reported as missing, but a thread that has skipped the barrier or collective
// is.
#include "device/tools/check/private.h"

void cpu_tool_sync(CpuWorker *worker, guint32 site) {
  CheckThread *thread = &check_run(worker)->threads[check_rank(check_run(worker))];
  thread->sync_site = site;
  thread->has_returned = FALSE;
}

void cpu_tool_strict(CpuWorker *worker, G_GNUC_UNUSED guint32 unused) {
  check_run(worker)->threads[check_rank(check_run(worker))].is_strict = TRUE;
}

void cpu_tool_return(CpuWorker *worker, G_GNUC_UNUSED guint32 unused) {
  check_run(worker)->threads[check_rank(check_run(worker))].has_returned = TRUE;
}

// Adds a note that says what another thread does at `site`, and submits the report. If `site` is 0,
// the note has the place of the finding itself.
static void submit_with(CheckRun *run, CheckDraft *draft, guint other, guint32 site,
                        const char *action) {
  g_autofree char *thread = check_name_thread(run->launch, run->block, other);
  check_note(draft, site ? (CheckPlace){.code = run->sites[site].place} : draft->places[0], "%s %s",
             thread, action);
  check_submit(run->launch->checker, draft);
}

static gboolean has_skipped(const CheckThread *thread, guint32 site) {
  return !thread->has_returned && thread->sync_site < site && site < thread->last_site;
}

static void check_lane(CheckRun *run, const ExactWarp *warp, guint first, guint32 lanes,
                       guint lane) {
  const ExactThread *self = &warp->threads[lane];
  const CheckThread *thread = &run->threads[first + lane];
  guint32 site = thread->sync_site, source = self->argument % SIMT_WARP_SIZE;
  if (!(self->mask >> lane & 1)) {
    if (check_is_new(run, CHECK_BAD_MASK, site))
      check_submit(run->launch->checker,
                   check_draft(run, CHECK_BAD_MASK, site, first + lane,
                               "bad warp mask: 0x%08x leaves out lane %u, which uses it",
                               self->mask, lane));
  } else if (thread->is_strict && run->sites[site].is_direct && !(lanes >> source & 1) &&
             check_is_new(run, CHECK_BAD_MASK, site)) {
    check_submit(run->launch->checker,
                 check_draft(run, CHECK_BAD_MASK, site, first + lane,
                             "bad warp mask: a shuffle with mask 0x%08x reads lane %u, which takes "
                             "no part",
                             self->mask, source));
  }
}

static void on_collective(ExactObserver *observer, const ExactBlock *block, const ExactWarp *warp,
                          guint32 lanes) {
  CheckRun *run = (CheckRun *)observer;
  guint first = warp->threads - block->threads, leader = first + __builtin_ctz(lanes);
  guint32 mask = block->threads[leader].mask, site = run->threads[leader].sync_site;
  EXACT_EACH_BIT (lane, mask & ~lanes) {
    guint other = first + lane;
    if (other < block->thread_count && run->sites[site].is_direct &&
        has_skipped(&run->threads[other], site) && check_is_new(run, CHECK_BAD_MASK, site))
      submit_with(run,
                  check_draft(run, CHECK_BAD_MASK, site, leader,
                              "bad warp mask: 0x%08x names lane %u, which does not come here", mask,
                              lane),
                  other, run->threads[other].last_site, "has gone on to here instead");
  }
  EXACT_EACH_BIT (lane, lanes) {
    check_lane(run, warp, first, lanes, lane);
    run->threads[first + lane].is_strict = FALSE;
  }
  check_order_collective(run, first / SIMT_WARP_SIZE, mask | lanes);
}

// Whether the barrier is for all threads, and every thread waits at it.
static gboolean is_for_block(const ExactBlock *block, guint32 number) {
  const ExactBarrier *barrier = &block->barriers[number];
  return (!barrier->threads || barrier->threads >= block->thread_count) &&
         barrier->arrivals == (guint32)__builtin_popcount(barrier->waiting);
}

static void on_arrive(ExactObserver *observer, const ExactBlock *block, const ExactWarp *warp,
                      guint32 barrier) {
  CheckRun *run = (CheckRun *)observer;
  if (barrier || block->barriers[barrier].threads)
    check_order_arrive(run, warp - block->warps, barrier);
}

static void check_barrier(CheckRun *run, const ExactBlock *block) {
  guint warp = __builtin_ctz(block->live_warps);
  guint leader = warp * SIMT_WARP_SIZE + __builtin_ctz(block->warps[warp].live);
  guint32 site = run->threads[leader].sync_site;
  gboolean is_strict = run->threads[leader].is_strict;
  for (guint rank = 0; rank < block->thread_count; rank++) {
    CheckThread *thread = &run->threads[rank];
    gboolean is_live = (block->threads[rank].warp->live >> rank % SIMT_WARP_SIZE & 1) != 0;
    gboolean is_elsewhere = is_live ? thread->is_strict && thread->sync_site != site
                                    : !thread->has_returned && run->sites[site].is_users;
    thread->is_strict = FALSE;
    if (is_strict && is_elsewhere && check_is_new(run, CHECK_DIVERGENCE, site))
      submit_with(run,
                  check_draft(run, CHECK_DIVERGENCE, site, leader,
                              "divergent barrier: only part of the block comes to it"),
                  rank, is_live ? thread->sync_site : 0,
                  is_live ? "is at this barrier instead" : "has gone past it");
  }
}

static void on_open(ExactObserver *observer, const ExactBlock *block, guint32 barrier) {
  CheckRun *run = (CheckRun *)observer;
  guint32 waiting = block->barriers[barrier].waiting;
  if (is_for_block(block, barrier)) {
    check_barrier(run, block);
    check_order_barrier(run);
    waiting = 0;
  }
  check_order_open(run, waiting, barrier);
}

static void on_deadlock(ExactObserver *observer, const ExactBlock *block, guint32 lanes) {
  CheckRun *run = (CheckRun *)observer;
  guint rank = check_rank(run);
  guint32 site = run->threads[rank].sync_site;
  if (!lanes) {
    check_submit(run->launch->checker,
                 check_draft(run, CHECK_DIVERGENCE, site, rank,
                             "divergent barrier: it waits for threads that never come"));
    return;
  }
  guint other = rank - block->current->lane + __builtin_ctz(lanes);
  submit_with(run,
              check_draft(run, CHECK_BAD_MASK, site, rank,
                          "bad warp mask: 0x%08x names lane %d, which does not come here with that "
                          "mask",
                          block->current->mask, __builtin_ctz(lanes)),
              other, run->threads[other].sync_site, "waits here");
}

const ExactObserver check_observer = {
    .begin_block = check_begin_block,
    .collective = on_collective,
    .arrive = on_arrive,
    .open = on_open,
    .deadlock = on_deadlock,
};
