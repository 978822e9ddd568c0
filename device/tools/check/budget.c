// Chooses the launches and blocks to check when checking is not thorough. It may add a tenth, or
// 10 ms, to the time that the user waits for a file or a cell.
//
// A launch is checked if it is among its kernel's first, or differs from those that have been
// checked. Its blocks are checked from the first on, while the whole launch looks likely to fit its
// allowance, and then the last block is. Costs are measured in processor time, so that a busy
// machine does not check less.
#include "device/tools/check/budget.h"

#include "device/cpu/clock.h"
#include "device/cpu/context.h"
#include "device/tools/check/private.h"

// Times are in nanoseconds. The margins below 10 ms and a tenth are for what cannot be stopped once
// it has begun, and for costs between launches.
enum { LEAST_BUDGET = 6500000, SHARE_OF_RUN = 14 };
// One launch may take the first if that lets it be checked whole, and otherwise takes the second.
enum { WHOLE_LAUNCH = 5000000, FIRST_BLOCKS = 500000 };
// No block is checked faster than this.
enum { LEAST_BLOCK = 100 };
// The expected cost of building a kernel, for each instruction that checking adds, and at least.
enum { BUILD_PER_INSTRUCTION = 80000, LEAST_BUILD = 1000000 };
// A kernel's first launches are checked even if they are alike, since the data may differ.
enum { FIRST_LAUNCHES = 2 };
// Blocks are taken to be long if there are at most this many, and each has this much data. The
// second size is for kernels with asynchronous instructions, which use their data many times.
enum { FEW_BLOCKS = 64, LONG_BLOCK_BYTES = 1 << 20, LONG_PIPELINE_BYTES = 64 << 10 };
// In one file or cell, how many of a kernel's launches are checked, and how many are considered.
enum { MOST_CHECKED_IN_RUN = 8, MOST_OFFERS_IN_RUN = 1000 };

struct CheckBudget {
  _Atomic guint64 start;
  _Atomic gint64 spent;
};

CheckBudget *check_budget_new(void) {
  CheckBudget *budget = g_new(CheckBudget, 1);
  check_budget_restart(budget);
  return budget;
}

void check_budget_free(CheckBudget *budget) { g_free(budget); }

void check_budget_restart(CheckBudget *budget) {
  budget->start = cpu_nanoseconds();
  budget->spent = 0;
}

static gint64 time_left(const Checker *checker) {
  const CheckBudget *budget = checker->budget;
  return MAX((gint64)(cpu_nanoseconds() - budget->start) / SHARE_OF_RUN, LEAST_BUDGET) -
         budget->spent;
}

static void charge(const Checker *checker, gint64 time) {
  CheckBudget *budget = checker->budget;
  budget->spent += time;
}

static guint32 hash_bytes(guint32 hash, const void *bytes, gsize size) {
  for (gsize i = 0; i < size; i++)
    hash = hash * 33 + ((const guint8 *)bytes)[i];
  return hash;
}

static gboolean is_worth_checking(const Checker *checker, CpuToolHistory *history,
                                  const CpuToolRequest *request) {
  const CheckBudget *budget = checker->budget;
  if (history->run != budget->start) {
    history->run = budget->start;
    history->launches_in_run = history->offers_in_run = 0;
  }
  if (history->launches_in_run >= MOST_CHECKED_IN_RUN ||
      history->offers_in_run++ >= MOST_OFFERS_IN_RUN)
    return FALSE;
  guint32 digest = hash_bytes(hash_bytes(0, &request->shape, sizeof request->shape),
                              request->parameters, request->parameter_bytes);
  guint64 remembered = MIN(history->launches, G_N_ELEMENTS(history->digests));
  for (guint i = 0; history->launches >= FIRST_LAUNCHES && i < remembered; i++)
    if (history->digests[i] == digest)
      return FALSE;
  gint64 cost = (gint64)request->instructions_to_build * BUILD_PER_INSTRUCTION;
  if (time_left(checker) <= (cost ? MAX(cost, LEAST_BUILD) : 0))
    return FALSE;
  history->launches_in_run++;
  history->digests[history->launches++ % G_N_ELEMENTS(history->digests)] = digest;
  return TRUE;
}

gboolean check_admits(CpuTool *tool, CpuToolHistory *history, const CpuToolRequest *request) {
  Checker *checker = (Checker *)tool;
  if (request && is_worth_checking(checker, history, request))
    return TRUE;
  check_launch_unchecked(checker);
  return FALSE;
}

gboolean check_has_budget(const CpuTool *tool) {
  return time_left((const Checker *)tool) > LEAST_BUILD;
}

void check_charge_build(CpuTool *tool, gint64 nanoseconds) { charge((Checker *)tool, nanoseconds); }

// A block that cannot be undone has to finish on checked code, which is several times slower. That
// would cost far more than the budget where one block is much of a long launch.
static gboolean is_stuck_with_long_blocks(const CheckLaunch *launch) {
  gboolean is_final = launch->has_issues;
  guint64 bytes = launch->has_issues ? cpu_memory_largest(launch->checker->device->memory) : 0;
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, launch->kinds);
  const CheckRegion *region = NULL;
  for (void *kinds = NULL; g_hash_table_iter_next(&iterator, (void **)&region, &kinds);) {
    is_final |= GPOINTER_TO_UINT(kinds) >> CHECK_ATOMIC_WRITE != 0;
    bytes += region ? region->size : 0;
  }
  guint64 blocks = launch->work->count;
  return is_final && blocks <= FEW_BLOCKS &&
         bytes / blocks >= (launch->has_issues ? LONG_PIPELINE_BYTES : LONG_BLOCK_BYTES);
}

void check_sample_begin(CheckLaunch *launch) {
  if (!launch->is_thorough && !is_stuck_with_long_blocks(launch))
    launch->sample.allowance = CLAMP(time_left(launch->checker), FIRST_BLOCKS, WHOLE_LAUNCH);
}

static void leave_unchecked(CheckLaunch *launch) {
  if (!atomic_exchange(&launch->sample.is_partial, TRUE))
    check_launch_unchecked(launch->checker);
}

guint64 check_choose_blocks(void *data, guint64 first, guint64 count, gboolean *is_chosen) {
  CheckLaunch *launch = data;
  const CheckSample *sample = &launch->sample;
  guint64 blocks = launch->work->count, checked = sample->checked_blocks;
  gint64 spent = sample->spent, each = checked ? spent / (gint64)checked : 0;
  gboolean is_last = first == blocks - 1;
  // Another worker may reach the middle of the grid before the first blocks have been timed.
  gboolean is_early = (gint64)first < FIRST_BLOCKS / MAX(each, LEAST_BLOCK) && spent < FIRST_BLOCKS;
  gboolean may_fit =
      (double)MAX(each, LEAST_BLOCK) * (double)blocks <= 2.0 * (double)sample->allowance;
  *is_chosen = sample->allowance &&
               (!first || (is_last ? each < sample->allowance / 2
                                   : is_early || (may_fit && spent < sample->allowance)));
  if (*is_chosen)
    // Each batch is short enough to be timed before much of the allowance is gone.
    return checked ? CLAMP((guint64)(FIRST_BLOCKS / 4 / MAX(each, LEAST_BLOCK)), 1, count) : 1;
  leave_unchecked(launch);
  return is_last || first + count < blocks ? count : count - 1;
}

void check_sample_begin_run(CheckRun *run) {
  run->is_paused = FALSE;
  run->can_undo = run->may_undo;
  g_byte_array_set_size(run->undo_log, 0);
  run->started = run->launch->is_thorough ? 0 : cpu_thread_nanoseconds();
}

static void charge_run(CheckRun *run) {
  gint64 time = cpu_thread_nanoseconds() - run->started;
  run->launch->sample.spent += time;
  charge(run->launch->checker, time);
}

void check_sample_poll(CheckRun *run) {
  if (run->launch->is_thorough ||
      cpu_thread_nanoseconds() - run->started < run->launch->sample.allowance)
    return;
  charge_run(run);
  run->is_paused = TRUE;
  run->is_waiting = FALSE;
  leave_unchecked(run->launch);
  if (!run->can_undo)
    return;
  check_undo(run);
  run->launch->sample.checked_blocks++;
  cpu_worker_give_up(run->worker);
}

void check_sample_end_run(CheckRun *run, guint64 blocks) {
  if (run->launch->is_thorough)
    return;
  if (!run->is_paused)
    charge_run(run);
  run->launch->sample.checked_blocks += blocks;
}
