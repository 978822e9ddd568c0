// The state with which one launch is checked. A CheckLaunch lasts for the launch, and owns one
// CheckRun for each worker that runs its blocks. Both engines reach the checker through calls.c.
#pragma once
#include "device/cpu/async_observer.h"
#include "device/simt/exact/block.h"
#include "device/simt/gang_call.h"
#include "device/tools/check/clock.h"
#include "device/tools/check/shadow.h"
#include "device/tools/check/state.h"

// How much of a launch is checked, when checking is not thorough. Times are in nanoseconds of the
// workers' processor time.
typedef struct {
  gint64 allowance; // 0 if no block is to be checked.
  _Atomic gint64 spent;
  _Atomic guint64 checked_blocks;
  atomic_bool is_partial; // Some block has run unchecked, in whole or in part.
} CheckSample;

typedef struct {
  Checker *checker;
  const ToolKernel *kernel;
  CpuWork *work;
  CpuShape shape;
  const char *parameters;
  guint64 serial;
  const void *trace;
  guint thread_count;
  gboolean is_thorough;
  CheckSample sample;
  // From its least significant end, a record of an access holds the site, the thread, the time and
  // the block. A time that does not fit is clamped, which can hide a race but cannot cause a
  // report.
  guint thread_shift, time_shift, block_shift;
  gboolean releases;        // The kernel has a fence or a release.
  gboolean has_issues;      // It has a bulk copy or a wgmma.
  gboolean library_signals; // A library's code in the kernel makes atomic or volatile accesses.
  CheckArena arena;
  _Atomic guint32 unfenced_lock; // The site of a lock that was taken with no fence after it, or 0.

  GMutex lock;         // Guards the remaining fields.
  GHashTable *runs;    // CpuWorker → CheckRun.
  GHashTable *shadows; // CheckRegion → CheckShadow, for global memory.
  // CheckRegion → the kinds of access, as bits, that the kernel can make to it. Those under NULL
  // can go to any region.
  GHashTable *kinds;
  GHashTable *released; // Address → the clock that an atomic read of it acquires.
  atomic_bool has_released;
} CheckLaunch;

// A thread's vector clocks.
enum {
  CHECK_KNOWN, // What happens before the thread's current point.
  // What an atomic write would release to the thread's own block and to other blocks, which is what
  // happened before the thread's last fence of that scope.
  CHECK_FENCED_FOR_BLOCK,
  CHECK_FENCED_FOR_DEVICE,
  // What the thread's next fence of that scope will acquire from a lock that it has taken.
  CHECK_PENDING_FOR_BLOCK,
  CHECK_PENDING_FOR_DEVICE,
  CHECK_CLOCKS
};

typedef enum { CHECK_NO_SCOPE, CHECK_BLOCK_SCOPE, CHECK_DEVICE_SCOPE } CheckScope;

// The lock that a thread has taken last.
typedef struct {
  guint64 address;
  guint32 site;
  CheckScope fenced;              // The widest fence since.
  CheckScope protects;            // The narrowest value that `fenced` has had at an access.
  gboolean has_read, has_written; // While holding it.
  CheckClock *readers;            // What earlier holders that wrote nothing have released.
} CheckLock;

typedef struct {
  CheckClock *clocks[CHECK_CLOCKS];
  CheckLock lock;
  GArray *locals;    // The registered variables, as CheckRegions in the order of their addresses.
  guint32 last_site; // The last access. Only kept on the exact engine.
  guint32 sync_site, mask, source; // The last barrier or collective, and a collective's operands.
} CheckThread;

// Each set of lanes is a bit mask.
typedef struct {
  guint32 waiting;  // At a barrier, on the wide engine.
  guint32 missing;  // Named by the mask of a collective that has completed without them.
  guint32 locking;  // Holding a lock.
  guint32 returned; // The lane's last action was a `return` statement.
  guint32 arrived;  // At a barrier, on either engine.
  guint32 missed_site, missed_mask, missed_leader; // The collective that `missing` is about.
  guint64 time;                                    // The time of the last __syncwarp of all lanes.
  // lanes[a][b] is the time before which lane b's accesses happen before lane a's next one. NULL
  // until only some of the lanes complete a __syncwarp.
  guint64 (*lanes)[SIMT_WARP_SIZE];
} CheckWarp;

// A thread at a barrier. The site is 0 if there is none.
typedef struct {
  guint32 site, rank;
} CheckArrival;

// What one worker remembers about one site. The first fields describe the region that the site
// accessed last.
typedef struct {
  guint64 start;
  guint64 room; // An access is inside the region if its offset is less than this.
  CheckRegion *region;
  guint8 *flags;       // The initialisation flags, or NULL if the site need not look at them.
  CheckShadow *shadow; // NULL if the access need be neither recorded nor noted.
  gboolean records;
  guint8 note; // If the access is only noted as a use, its code in the shadow.

  guint64 scanned;    // The value of CheckRun.barriers_passed when it last read all the flags.
  guint64 loose_base; // A base pointer that is known not to be the start of a region.
  guint32 reported;   // A bit for each CheckFinding that has been reported here.
  guint32 raced_with; // The other site of the last race found here.
} CheckSiteState;

typedef struct CheckRun {
  ExactObserver observer;
  CheckLaunch *launch;
  CpuWorker *worker;
  const ToolSite *sites;
  CheckSiteState *site_states;
  GHashTable *raced; // The pairs of sites between which a race has been found.
  guint64 bad_accesses;
  gboolean is_exact;
  SimtGang one_thread; // The exact engine's current call.
  guint64 barriers_passed;
  guint32 calls;      // Counts gang calls, to look at the clock now and then.
  gint64 started;     // The worker's processor time at the start of the batch.
  gboolean is_paused; // The rest of this batch is not checked.

  gboolean may_undo; // Later batches may be undone.
  gboolean can_undo; // This batch can still be undone.
  GByteArray *undo_log;

  CheckRegion parameters, *shared;
  CheckShadow **shared_shadows;
  guint shared_count;
  guint64 shared_start, shared_bytes;
  guint8 *shared_initialized;
  guint32 issue_site;       // Of the bulk copy or wgmma that is being issued.
  struct CheckAsync *async; // NULL unless the kernel has one.

  // The state of the running block. `now` is a logical time, which advances at each barrier,
  // __syncwarp and fence.
  guint64 block, now, barrier_time;
  CheckArrival first_arrival, other_arrival; // At the next barrier, and at a different one.
  gboolean is_waiting;                       // Some warp has `waiting` lanes.
  gboolean has_clocks;
  gboolean has_thread_state;        // Some entry of `threads` needs to be reset for the next block.
  CheckClock *clocks[CHECK_CLOCKS]; // The part of the clocks that all threads have in common.
  CheckClock *barriers[SIMT_BARRIERS_IN_BLOCK][CHECK_CLOCKS];
  GHashTable *released; // Like CheckLaunch.released, but visible only within this block.
  CheckWarp warps[EXACT_MAX_WARPS];
  CheckThread threads[];
} CheckRun;

// One gang call. Lanes are numbered within the gang, and `first` is the rank of lane 0: the
// thread's number in its block.
typedef struct {
  CheckRun *run;
  guint32 site;
  const SimtGang *gang;
} CheckCall;

// Accesses of one size to one region, by lanes of a gang. If `is_dense` is set, they are by
// consecutive lanes to consecutive addresses, and only the first entry of each array is set.
typedef struct {
  guint64 size;
  guint count;
  gboolean is_dense;
  guint8 lanes[SIMT_WARP_SIZE];
  guint64 offsets[SIMT_WARP_SIZE];
} CheckBatch;

static inline guint check_lane_at(const CheckBatch *batch, guint index) {
  return batch->is_dense ? batch->lanes[0] + index : batch->lanes[index];
}
static inline guint64 check_offset_at(const CheckBatch *batch, guint index) {
  return batch->is_dense ? batch->offsets[0] + index * batch->size : batch->offsets[index];
}

static inline guint check_warp_count(const CheckLaunch *launch) {
  return (launch->thread_count + SIMT_WARP_SIZE - 1) / SIMT_WARP_SIZE;
}
// The lanes of a warp that are threads of the block.
static inline guint32 check_lanes_of(const CheckRun *run, guint warp) {
  guint count = MIN(run->launch->thread_count - warp * SIMT_WARP_SIZE, SIMT_WARP_SIZE);
  return ((guint64)1 << count) - 1;
}
static inline gboolean check_holds(const CheckRegion *region, guint64 address, guint64 size) {
  return address - region->start < region->size && size <= region->start + region->size - address;
}

// calls.c
void *check_resolve(const char *name, void *unused);

// launch.c
void check_begin_block(CheckRun *run, const guint64 index[3]);
// The region's shadow, which is created on first use. NULL for a space in which nothing can race.
CheckShadow *check_shadow_of(CheckRun *run, const CheckRegion *region);

// budget.c. The first three implement CpuToolOps.
gboolean check_admits(CpuTool *tool, CpuToolHistory *history, const CpuToolRequest *request);
gboolean check_has_budget(const CpuTool *tool);
void check_charge_build(CpuTool *tool, gint64 nanoseconds);
guint64 check_choose_blocks(void *data, guint64 first, guint64 count, gboolean *is_chosen);
void check_sample_begin(CheckLaunch *launch);
void check_sample_begin_run(CheckRun *run);
// If the launch has used up its time, undoes the batch and does not return, or else pauses the run.
void check_sample_poll(CheckRun *run);
void check_sample_end_run(CheckRun *run, guint64 blocks);

// undo.c
// Called before writes to global memory, while the batch can be undone.
void check_save_for_undo(const CheckCall *call, const CheckBatch *batch);
void check_undo(CheckRun *run);

// regions.c
// The region that holds the address, or else the nearest within reach, or NULL.
CheckRegion *check_find_region(CheckRun *run, guint rank, guint64 address, guint64 reach);
void check_add_local(CheckRun *run, guint rank, guint64 address, guint64 size);
void check_declare_local(CheckRun *run, guint32 site, guint rank, guint64 address);
void check_malloc(CheckRun *run, guint32 site, guint rank, guint64 address);
// Returns whether the memory may be freed.
gboolean check_free(CheckRun *run, guint32 site, guint rank, guint64 address);

// accesses.c. Returns the lanes that should make the access.
guint32 check_access(CheckRun *run, guint32 site, const SimtGang *gang);

// asynchronous.c: the accesses of bulk copies and wgmma, and what conflicts with them.
extern const CpuAsyncObserver check_async_observer;
struct CheckAsync *check_async_new(const CheckRun *run);
void check_async_free(struct CheckAsync *async); // Accepts NULL.
void check_async_begin_block(CheckRun *run);
void check_async_fence(CheckRun *run, guint rank);
// Called before writes to the site's current region, which is in shared memory.
void check_async_write(const CheckCall *call, const CheckBatch *batch);
void check_report_accumulator(CheckRun *run, guint32 site, guint rank);
void check_report_unfenced_product(CheckRun *run, guint32 site, guint rank);

// clusters.c
// Whether other blocks can access the shared memory of the run's block.
gboolean check_has_neighbours(const CheckRun *run);
// The run of the block whose shared memory has this address. That is `run` itself for an address
// that is no other block's, and NULL if the block is not running under the checker.
CheckRun *check_run_at(CheckRun *run, guint64 address);
void check_report_absent_block(CheckRun *run, guint32 site, guint rank, guint64 address);
// If checking has been paused in any block of the run's cluster, pauses it in all of them.
void check_pause_together(const CheckRun *run);

// unset_reads.c. The last two take the site's current region.
// Whether a copy has yet to write any of these bytes of shared memory.
gboolean check_is_in_flight(const CheckRun *run, guint64 offset, guint64 size);
void check_land(CheckRun *run, guint64 offset, guint64 size);
// The flags that the site must look at or set, or NULL.
guint8 *check_flags_for(const CheckRun *run, const ToolSite *site, CheckRegion *region);
// Reports reads of bytes that are not set, and sets the flags of those that are written.
void check_initialization(const CheckCall *call, const CheckBatch *batch);

// mistakes.c: reports of invalid accesses.
void check_report_access(CheckRun *run, CheckFinding finding, guint32 site, guint rank,
                         const CheckRegion *region, guint64 address, guint64 size);
// Reports why an access is invalid, and returns whether to make it anyway.
gboolean check_refuse(CheckRun *run, guint32 site, guint rank, guint64 address, guint64 base,
                      guint64 size);
void check_report_other_device(CheckRun *run, guint32 site, guint rank, const CheckRegion *region,
                               guint64 address);
void check_report_local(CheckRun *run, guint32 site, guint rank, guint64 offset, guint64 size);
void check_report_unset_scalar(CheckRun *run, guint32 site, guint rank);

// order.c: which accesses happen before which.
void check_order_begin_block(CheckRun *run);
void check_order_clear(CheckRun *run);
void check_order_warp_sync(CheckRun *run, guint warp, guint32 mask);
// For any other collective.
void check_order_exchange(CheckRun *run, guint warp, guint32 mask);
// The first is for a barrier of the whole block. Any other barrier uses the next two.
void check_order_barrier(CheckRun *run);
void check_order_arrive(CheckRun *run, guint warp, guint32 barrier);
void check_order_open(CheckRun *run, guint32 warps, guint32 barrier);
// Returns a new clock that covers everything that happens before the thread's current point.
CheckClock *check_order_snapshot(CheckRun *run, guint rank);
// Makes a clock cover the atomic accesses that the thread has made so far.
void check_order_add_atomics(CheckRun *run, guint rank, CheckClock **clock);
// Whether the vector clocks of thread `rank` show that an access happens before the thread's
// current point. Thread `other` of `block` made the access at `time`.
gboolean check_order_knows(const CheckRun *run, guint rank, guint64 block, guint other,
                           guint64 time, gboolean is_atomic);

// atomics.c: the order that fences, atomic accesses and locks give.
GHashTable *check_release_table_new(void);
void check_fence(CheckRun *run, guint rank, const ToolSite *site);
void check_release(CheckRun *run, guint rank, const ToolSite *site, guint64 address);
void check_acquire(CheckRun *run, guint rank, guint32 site, guint64 address, CheckLocking locking);
// Called before each access by a thread that holds a lock.
void check_use_lock(CheckRun *run, guint rank, const ToolSite *site, guint64 address);

// races.c. Records accesses and reports races with earlier ones.
void check_race(const CheckCall *call, const CheckBatch *batch, CheckShadow *shadow);

// verdicts.c
// An earlier access that nothing orders with the current one.
typedef struct {
  guint32 site;
  guint64 block;
  guint rank;
  guint64 address;
  gboolean is_shared;      // The address is in shared memory.
  gboolean is_flag;        // A thread has waited for the word to have a certain value.
  gboolean has_same_value; // Both are writes, and the current one changes nothing.
} CheckConflict;
// Reports the conflict if it is a race.
void check_judge(CheckRun *run, guint32 site, guint rank, guint64 size, const CheckRegion *region,
                 const CheckConflict *conflict);

// synchronization.c
extern const ExactObserver check_observer;
void check_barrier(const CheckCall *call);
void check_collective(const CheckCall *call);
// On the wide engine, completes the barrier at which threads wait, if there is one.
void check_pass_barrier(CheckRun *run);
// Called when lanes that a collective's mask named have gone on to a later site instead.
void check_missing_lanes(CheckRun *run, guint number, guint32 lanes, guint32 site);

// findings.c
// Returns TRUE only the first time that this worker asks about this finding at this site.
gboolean check_is_new(CheckRun *run, CheckFinding finding, guint32 site);
// Creates a draft whose text is the formatted message, followed by the block, thread and kernel.
CheckDraft *check_draft(CheckRun *run, CheckFinding finding, guint32 site, guint rank,
                        const char *format, ...) G_GNUC_PRINTF(5, 6);
// "block (x,y,z), thread (x,y,z)". The caller frees it.
char *check_name_thread(const CheckLaunch *launch, guint64 block, guint rank);
// Such as "atomic write".
const char *check_name_access(const ToolSite *site);
