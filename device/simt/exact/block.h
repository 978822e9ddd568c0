// The exact engine at run time: the threads of one block, and the calls that their code makes.
//
// A thread runs until it reaches a *site*: a barrier, a collective or a marker. Sites are numbered
// in program order. A warp always runs the lanes that are deepest in calls and at the lowest site,
// so lanes that have diverged come together again as on a GPU.
#pragma once
#include "base/jit/native.h"
#include "device/simt/exact/run.h"
#include "device/target/capacity.h"

enum { EXACT_MAX_WARPS = CPU_MAX_BLOCK_THREADS / SIMT_WARP_SIZE, EXACT_BARRIERS = 16 };

#define EXACT_EACH_BIT(bit, mask)                                                                  \
  for (guint32 bit##_rest = (mask), bit = 0; bit##_rest && (bit = __builtin_ctz(bit##_rest), 1);   \
       bit##_rest &= bit##_rest - 1)

struct ExactCode {
  NativeCode *native;
  void (*kernel)(guint64 parameters, guint64 shared);
  gsize frame_bytes; // The local memory of all its functions, once each.
  gboolean grows;    // It recurses or calls alloca.
  gboolean may_wait;
};

typedef struct ExactWarp ExactWarp;

typedef struct {
  guint32 index[3];
  guint32 lane;
  guint32 depth;       // Of calls.
  guint64 position;    // Its depth and site when it stopped. The lowest runs first.
  guint32 slot;        // Which stack and local memory it has.
  void *stack_pointer; // NULL until it has been suspended.
  ExactBlock *block;
  ExactWarp *warp;
  guint64 local_top;

  // What it brings to a meeting, and takes from it. At a barrier, `mask` is the barrier's number
  // and `argument` the count of threads.
  SimtOperation operation;
  guint32 mask, argument, result;
  guint64 value;
  gboolean waits;

  // Digests of what it has read from other threads in this iteration of a loop and in the one
  // before.
  guint64 seen, seen_before;
} ExactThread;

// Sets of lanes are masks.
struct ExactWarp {
  guint32 live;
  guint32 ready;
  guint32 yielded; // Ready, but not until every other thread of the block has had a turn.
  guint32
      advancing; // Those of them whose loop seems to get on. Lanes beyond the loop wait for these.
  guint32 held, held_rounds; // The lanes that wait so, and for how many rounds they have.
  guint32 blocked;           // At a collective or barrier, waiting for other lanes.
  guint32 group;             // Those that run together now,
  guint32 to_run;            // and those of them that have not yet had their turn.
  ExactThread *threads;

  // Kept up as lanes stop, so that a warp that has not diverged need not look at each again.
  guint64 last_position;
  guint32 at_last_position;
  guint32 last_operation, last_mask, at_last_collective;
  guint32 true_predicates;
  guint32 barrier_result;
};

typedef struct {
  guint32 arrivals, true_predicates, threads;
  guint32 waiting; // A mask of warps.
} ExactBarrier;

// Evidence on whether the block is working or waiting for something outside it.
typedef struct {
  gboolean has_advanced, has_repeated; // In this round.
  guint rounds, idle_rounds;
  gint64 busy_since, idle_since;
} ExactProgress;

struct ExactBlock {
  guint32 identities[SIMT_CONTEXT]; // By SimtOperation. A thread has its own first three.
  const ExactHost *host;
  void *host_data;

  // The current run.
  SimtBlocks blocks; // `count` is the number of blocks that have not started yet.
  const ExactCode *code;
  ExactObserver *observer;
  gboolean is_cooperative, has_stalled;

  ExactThread *current;
  ExactWarp *warp;
  guint32 thread_count, warp_count, live_warps; // The last is a mask.
  ExactProgress progress;
  ExactBarrier barriers[EXACT_BARRIERS];

  char *stacks;
  gsize stacks_bytes, stack_stride, local_stride;
  guint64 local;
  guint32 used_slots, free_slot_count;
  guint16 free_slots[CPU_MAX_BLOCK_THREADS];
  void *host_stack_pointer, *ended_stack_pointer;

  ExactWarp warps[EXACT_MAX_WARPS];
  ExactThread threads[CPU_MAX_BLOCK_THREADS];
};

// What a tool is told of, beyond the calls that it has put in the code. Each may be NULL.
struct ExactObserver {
  void (*begin_block)(ExactObserver *observer, const ExactBlock *block);
  // These lanes have met at a collective.
  void (*collective)(ExactObserver *observer, const ExactBlock *block, const ExactWarp *warp,
                     guint32 lanes);
  void (*arrive)(ExactObserver *observer, const ExactBlock *block, const ExactWarp *warp,
                 guint32 barrier);
  void (*open)(ExactObserver *observer, const ExactBlock *block, guint32 barrier);
  // block->current waits for ever, at a collective for these lanes or else at a barrier.
  void (*deadlock)(ExactObserver *observer, const ExactBlock *block, guint32 lanes);
};
#define EXACT_NOTIFY(block, event, ...)                                                            \
  do {                                                                                             \
    ExactObserver *observer = (block)->observer;                                                   \
    if (observer && observer->event)                                                               \
      observer->event(observer, block, ##__VA_ARGS__);                                             \
  } while (0)

// What a kernel's code calls, as X(result, name, parameters).
#define EXACT_CALLS(X)                                                                             \
  /* At the top of each function. */                                                               \
  X(ExactThread *, exact_enter, (void))                                                            \
  X(guint64, exact_allocate, (ExactThread * thread, guint64 size, guint64 alignment))              \
  X(void, exact_converge, (ExactThread * thread, guint32 site))                                    \
  X(void, exact_converge_rows, (ExactThread * thread, guint32 site))                               \
  X(guint32, exact_active_mask, (ExactThread * thread))                                            \
  X(void, exact_note_read, (ExactThread * thread, guint64 digest))                                 \
  /* At the end of a loop that may be waiting for another thread. */                               \
  X(void, exact_yield, (ExactThread * thread, guint32 site, guint32 repeats))                      \
  X(guint32, exact_collective,                                                                     \
    (ExactThread * thread, guint32 site, SimtOperation operation, guint32 mask, guint64 value,     \
     guint32 source))                                                                              \
  X(guint32, exact_barrier,                                                                        \
    (ExactThread * thread, guint32 site, guint32 barrier, guint32 threads, guint32 predicate,      \
     guint32 waits))                                                                               \
  X(void, exact_exit, (ExactThread * thread))                                                      \
  X(void, exact_stop, (ExactThread * thread))
#define X(result, name, parameters) result name parameters;
EXACT_CALLS(X)
#undef X

// Fails the kernel, and does not return.
void exact_fail(const ExactBlock *block, CUresult code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
// Runs other threads until this one is ready again and has its turn.
void exact_suspend(ExactThread *thread, guint32 site);

// Completes the warp's meetings at which everyone has arrived.
void exact_complete_collectives(ExactBlock *block, ExactWarp *warp);
// Opens the barriers that were waiting only for a warp that has exited.
void exact_recheck_barriers(ExactBlock *block);
// Fails the kernel, saying who waits for whom.
void exact_report_deadlock(ExactBlock *block);

// Whether a group of ready lanes must wait for lanes that have yielded in a loop before it.
gboolean exact_must_wait_for_loop(ExactWarp *warp, guint32 group);
// Called after each round in which threads have yielded. It lets other blocks run if this one
// waits.
void exact_check_progress(ExactBlock *block);
