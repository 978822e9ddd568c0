// What the files of the checker share: its state for the whole session, for a launch, and for one
// worker's part in a launch, and the calls that its passes put in a kernel.
#pragma once
#include "device/simt/exact/block.h"
#include "device/tools/check/check.h"
#include "device/tools/check/clock.h"
#include "device/tools/instrumentation.h"

#include <stdatomic.h>

// A ToolSite's kind. A volatile access is atomic, as PTX has it.
typedef enum {
  CHECK_READ,
  CHECK_WRITE,
  CHECK_ATOMIC_READ,
  CHECK_ATOMIC_WRITE,
  CHECK_VOLATILE_UPDATE, // The store of `*p += 1` through a volatile pointer.
  CHECK_ACCESS_KINDS
} CheckAccess;
enum { CHECK_KIND_BITS = 3 };

// A ToolSite's flags.
enum {
  CHECK_READS = 1,          // It uses what the memory holds,
  CHECK_MAY_PAD = 2,        // of which some may be padding,
  CHECK_IS_PIECE = 4,       // or all, since this is one piece of a structure's copy.
  CHECK_HAS_VALUE = 8,      // The call is given what it writes.
  CHECK_RELEASES = 16,      // It has release ordering of its own.
  CHECK_IS_ARRAY = 32,      // It declares a local array, which starts uninitialised.
  CHECK_IS_NARROW = 64,     // It is a fence for the block only.
  CHECK_IS_OPERATION = 128, // It reads and writes as one.
};

typedef enum { CHECK_GLOBAL, CHECK_SHARED, CHECK_LOCAL, CHECK_PARAMETERS } CheckSpace;

// An allocation or a variable.
typedef struct {
  guint64 start, size;
  guint8 *initialized; // A flag for each byte, or NULL if all count as initialised.
  CheckSpace space;
  atomic_bool is_freed;
  gboolean is_owed;    // The program should free it.
  gboolean is_on_heap; // A kernel's malloc gave it.
  const char *name;    // Of a __shared__ variable.
  CheckPlace made, freed;
} CheckRegion;

struct Checker {
  CpuTool tool;
  CheckTrace trace;
  void *trace_data;
  guint64 most_shadow_bytes;

  GMutex lock;    // For the rest.
  GTree *regions; // Of global memory, by address. Freed ones stay until their addresses are reused.
  guint running;  // Launches. They keep pointers to regions and their flags,
  GSList *retired; // so those wait here to be freed.
  guint64 launches;
  GPtrArray *reports;
  GHashTable *reports_by_key;
};

// What is remembered of the accesses to some memory.
typedef struct {
  GMutex lock;
  GHashTable *pages;
} CheckShadow;

typedef struct {
  Checker *checker;
  const ToolKernel *kernel;
  CpuShape shape;
  guint64 serial;
  const void *trace;
  guint thread_count, thread_bits, time_shift, who_shift; // races.c has the layout of a record.

  CheckShadow shadow;
  _Atomic guint64 shadow_bytes;
  GMutex lock;          // For the rest.
  GHashTable *runs;     // CpuWorker → CheckRun.
  GHashTable *released; // Address → the clock that an atomic read of it acquires.
  atomic_bool has_released;
} CheckLaunch;

// What a thread knows to have happened, and what it would pass on by an atomic write: what it knew
// at its last fence, for its own block and for others.
enum { CHECK_KNOWN, CHECK_FENCED_FOR_BLOCK, CHECK_FENCED_FOR_DEVICE, CHECK_CLOCKS };

typedef struct {
  CheckClock *clocks[CHECK_CLOCKS];
  GArray *locals;               // CheckRegions, in the order of their addresses.
  guint32 last_site, sync_site; // Of its last access, and its last barrier or collective.
  gboolean is_strict;           // That is a __syncthreads, or a shuffle that names its source.
  gboolean has_returned;        // The last thing that it did was to jump to a function's end.
} CheckThread;

typedef struct {
  guint64 time;                     // When all its lanes last met.
  guint64 (*lanes)[SIMT_WARP_SIZE]; // For each lane, how late it has heard from each other.
} CheckWarp;

typedef struct {
  const CheckRegion *region; // Where its last access went.
  guint64 loose_base;        // A base that has been found to say nothing.
  guint32 reported;          // A bit for each CheckFinding.
  guint32 raced_with;        // A site.
} CheckSiteState;

enum { CHECK_CACHED_PAGES = 256 };

typedef struct {
  ExactObserver observer;
  CheckLaunch *launch;
  CpuWorker *worker;
  const ToolSite *sites;
  CheckSiteState *site_states;
  GHashTable *raced; // Pairs of sites.
  guint64 bad_accesses;
  guint64 sink; // Where a bad access goes instead.

  CheckRegion parameters, *shared;
  guint shared_count;
  guint64 shared_start, shared_bytes;
  guint8 *shared_initialized;
  CheckShadow shared_shadow;
  struct CheckPage *pages[CHECK_CACHED_PAGES];

  // Of the block at hand. Its time passes at each barrier, collective and fence.
  guint64 block, now, barrier_time;
  gboolean has_clocks;
  CheckClock *clocks[CHECK_CLOCKS]; // What every thread has.
  CheckClock *barriers[EXACT_BARRIERS][CHECK_CLOCKS];
  GHashTable *released; // As the launch's, but for this block's threads only.
  CheckWarp warps[EXACT_MAX_WARPS];
  CheckThread threads[];
} CheckRun;

static inline CheckRun *check_run(const CpuWorker *worker) { return (CheckRun *)worker->observer; }
// The running thread's number in its block.
static inline guint check_rank(const CheckRun *run) {
  return run->worker->exact->current - run->worker->exact->threads;
}

// What a kernel calls, as X(result, name, parameters after the worker).
#define CHECK_CALLS(X)                                                                             \
  /* These two give the address, or the size, to use. */                                           \
  X(guint64, cpu_tool_access, (guint32 site, guint64 address, guint64 base, guint64 value))        \
  X(guint64, cpu_tool_range,                                                                       \
    (guint32 site, guint64 address, guint64 base, guint64 size, guint64 from))                     \
  X(void, cpu_tool_acquire, (guint64 address))                                                     \
  X(void, cpu_tool_fence, (guint32 site))                                                          \
  X(void, cpu_tool_sync, (guint32 site))                                                           \
  X(void, cpu_tool_strict, (guint32 unused))                                                       \
  X(void, cpu_tool_return, (guint32 unused))                                                       \
  X(void, cpu_tool_local, (guint64 address, guint64 size))                                         \
  X(void, cpu_tool_declare, (guint32 site, guint64 address))                                       \
  X(void, cpu_tool_variable, (guint32 site, guint32 is_set, guint32 line))                         \
  X(void, cpu_tool_malloc, (guint32 site, guint64 address))                                        \
  X(guint64, cpu_tool_free, (guint32 site, guint64 address))
#define CHECK_AFTER_WORKER(...) (CpuWorker * worker, __VA_ARGS__)
#define X(result, name, parameters) result name CHECK_AFTER_WORKER parameters;
CHECK_CALLS(X)
#undef X

// marks.c and instrument.c: the passes.
gboolean check_mark_source(Lowering *lowering);
gboolean check_mark_strict(Lowering *lowering);
gboolean check_instrument(Lowering *lowering);
// The column that marks.c gives a structure's copy, and so each piece that is made of it.
enum { CHECK_COPY_COLUMN = 0xffff };

// launch.c
extern const CpuToolOps check_ops;

// checker.c. The allocation that holds the address, or lies within `reach` bytes of it.
CheckRegion *check_find_global(Checker *checker, guint64 address, guint64 reach);
void check_end_launch(Checker *checker);

// order.c: which accesses happen before which.
void check_order_begin_block(CheckRun *run);
void check_order_clear(CheckRun *run);
GHashTable *check_order_table_new(void);
void check_order_collective(CheckRun *run, guint warp, guint32 mask);
// A barrier for the whole block, and the two halves of any other.
void check_order_barrier(CheckRun *run);
void check_order_arrive(CheckRun *run, guint warp, guint32 barrier);
void check_order_open(CheckRun *run, guint32 warps, guint32 barrier);
void check_order_release(CheckRun *run, guint rank, const ToolSite *site, guint64 address);
// Whether a clock of the thread's has an access of another thread.
gboolean check_order_knows(const CheckRun *run, guint rank, guint64 block, guint other,
                           guint64 time, gboolean is_atomic);

// races.c
void check_shadow_init(CheckShadow *shadow);
void check_shadow_clear(CheckShadow *shadow);
// value points at what a plain write writes, if that is known.
void check_race(CheckRun *run, guint32 site, const CheckRegion *region, guint64 address,
                guint64 size, const void *value);
void check_forget(CheckRun *run, guint64 address, guint64 size);

// meetings.c
extern const ExactObserver check_observer;
void check_begin_block(ExactObserver *observer, const ExactBlock *block);

// reports.c
typedef enum {
  CHECK_OUT_OF_BOUNDS,
  CHECK_USE_AFTER_FREE,
  CHECK_MISALIGNED,
  CHECK_UNINITIALIZED,
  CHECK_OTHER_DEVICE,
  CHECK_BAD_FREE,
  CHECK_RACE,
  CHECK_DIVERGENCE,
  CHECK_BAD_MASK,
  CHECK_INCOMPLETE,
} CheckFinding;

// A report in the making.
typedef struct {
  CheckReport report;
  CheckFinding finding;
  CheckPlace places[2]; // With the finding, they tell it from others. A race has two.
  guint64 launch, block;
  guint64 region; // Equal for reports on the same allocation or variable.
} CheckDraft;

void check_reports_init(Checker *checker);
void check_reports_clear(Checker *checker);
// Whether this worker has yet to make this finding at the site. Asking counts as making it.
gboolean check_is_new(CheckRun *run, CheckFinding finding, guint32 site);
CheckDraft *check_draft_new(CheckFinding finding, CheckPlace place, char *text);
// The text is followed by the kernel, the block and the thread.
CheckDraft *check_draft(CheckRun *run, CheckFinding finding, guint32 site, guint rank,
                        const char *format, ...) G_GNUC_PRINTF(5, 6);
void check_note(CheckDraft *draft, CheckPlace place, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Says where in the region the address is, and where that came from. region may be NULL.
void check_note_region(CheckDraft *draft, const CheckRegion *region, guint64 address);
void check_submit(Checker *checker, CheckDraft *draft);
// "block (x,y,z), thread (x,y,z)". The caller frees it.
char *check_name_thread(const CheckLaunch *launch, guint64 block, guint rank);
// Such as "atomic write".
const char *check_name_access(const ToolSite *site);
const char *check_name_space(CheckSpace space);
const char *check_name_bad_free(const CheckRegion *region, guint64 address);
