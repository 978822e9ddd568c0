// Finds conflicting accesses that nothing orders. For each unit of memory, the shadow keeps a
// record of the last plain write, and of two accesses of each other kind. Each record that
// conflicts with a new access must happen before that access. Of many unordered readers, the two
// whose threads are farthest apart are kept, since a barrier that orders both of those orders all
// the rest.
//
// A warp's accesses to consecutive addresses are compared with their records as vectors. Only if
// that leaves a doubt are they examined one by one.
#include "device/simt/address.h"
#include "device/tools/check/private.h"

// These functions become part of visit_batch, which is compiled for each kind of processor.
#define INLINED static inline __attribute__((always_inline))

typedef gint64 Records __attribute__((vector_size(CHECK_ARENA_SLACK), aligned(sizeof(gint64))));
typedef guint64 Indices __attribute__((vector_size(sizeof(Records))));
enum { VECTOR_RECORDS = sizeof(Records) / sizeof(gint64) };

// What is needed to tell from two records alone that one happens before the other.
typedef struct {
  gint64 oldest, barrier; // Records in this range come before the block's last barrier.
  gint64 warp_sync;       // Records of the same warp that are less come before its last __syncwarp.
  gint64 thread_bits, warp_bits; // The bits that are equal in the records of one thread or warp.
} Order;

// Both of these work on single records and on vectors.
#define IS_PLAINLY_BEFORE(order, record, mine)                                                     \
  (((record) == 0) | (((record) >= (order).oldest) & ((record) < (order).barrier)) |               \
   ((((record) ^ (mine)) & (order).thread_bits) == 0) |                                            \
   (((((record) ^ (mine)) & (order).warp_bits) == 0) & ((record) < (order).warp_sync)))
#define IS_FARTHER(order, first, mine, second)                                                     \
  ((((first) ^ (mine)) & (order).thread_bits) > (((first) ^ (second)) & (order).thread_bits))

// The state while one batch is recorded.
typedef struct {
  const CheckCall *call;
  CheckShadow *shadow;
  CheckAccess kind;
  guint planes; // A bit for each plane whose records can conflict with the accesses.
  Order order;
  gint64 record; // Of the gang's lane 0.
  guint thread_shift;
  gboolean needs_clocks; // The Order does not show all that happens before.
  gboolean is_global, writes_ahead;
  CheckPage *page; // The current page, which is locked if it is in global memory.
  guint64 page_number;
} Visit;

static guint64 latest_time(const CheckLaunch *launch) {
  return ((guint64)1 << (launch->block_shift - launch->time_shift)) - 1;
}

// Threads that write the same value do not race, and that is found by comparing a value with the
// memory. Another worker must not see a record without its value, so a write to global memory is
// made together with its record, before the kernel makes it. A volatile write may be a signal, and
// must not be made twice.
static gboolean writes_ahead(const ToolSite *site) {
  return site->flags & (CHECK_HAS_VALUE | CHECK_HAS_SOURCE) && !(site->flags & CHECK_IS_VOLATILE);
}

INLINED Visit visit_new(const CheckCall *call, CheckShadow *shadow) {
  const CheckRun *run = call->run;
  const CheckLaunch *launch = run->launch;
  const ToolSite *site = &run->sites[call->site];
  const CheckWarp *warp = &run->warps[call->gang->first / SIMT_WARP_SIZE];
  guint64 latest = latest_time(launch);
  gint64 block = (gint64)(run->block << launch->block_shift & G_MAXINT64);
  gint64 step = (gint64)1 << launch->thread_shift;
  gint64 thread_bits = -step & ~(gint64)(latest << launch->time_shift);
  gboolean is_global = shadow->region->space == CHECK_GLOBAL;
  return (Visit){
      .call = call,
      .shadow = shadow,
      .kind = site->kind,
      .planes = check_planes_of(check_conflicts(site->kind)),
      // A worker runs its blocks in increasing order, so in shared memory all lower records are
      // old. In a cluster they may be a neighbour's, and old ones have been removed.
      .order = {.oldest = is_global || check_has_neighbours(run) ? block : 0,
                .barrier =
                    block + (gint64)(MIN(run->barrier_time, latest + 1) << launch->time_shift),
                .warp_sync = block + (gint64)(MIN(warp->time, latest + 1) << launch->time_shift),
                .thread_bits = thread_bits,
                .warp_bits = thread_bits & ~((SIMT_WARP_SIZE - 1) * step)},
      .record = block | (gint64)(MIN(run->now, latest) << launch->time_shift) |
                call->gang->first * step | call->site,
      .thread_shift = launch->thread_shift,
      .needs_clocks = run->has_clocks || warp->lanes,
      .is_global = is_global,
      .writes_ahead = is_global && writes_ahead(site),
      .page_number = G_MAXUINT64};
}

INLINED gint64 *plane_of(const Visit *visit, guint plane) {
  gint64 *records = visit->page->planes[plane];
  return records ? records : check_shadow_add_plane(visit->shadow, visit->page, plane);
}

static guint rank_of(const CheckLaunch *launch, gint64 record) {
  return (record & (((gint64)1 << launch->time_shift) - 1)) >> launch->thread_shift;
}

static guint32 site_of(const CheckLaunch *launch, gint64 record) {
  return record & (((gint64)1 << launch->thread_shift) - 1);
}

static gboolean is_before_by_clocks(const CheckRun *run, gint64 record, gint64 mine) {
  const CheckLaunch *launch = run->launch;
  guint64 block = record >> launch->block_shift;
  guint64 time = record >> launch->time_shift & latest_time(launch);
  guint other = rank_of(launch, record), rank = rank_of(launch, mine);
  const CheckWarp *warp = &run->warps[rank / SIMT_WARP_SIZE];
  if (warp->lanes && block == run->block && other / SIMT_WARP_SIZE == rank / SIMT_WARP_SIZE &&
      time < warp->lanes[rank % SIMT_WARP_SIZE][other % SIMT_WARP_SIZE])
    return TRUE;
  return run->has_clocks &&
         check_order_knows(run, rank, block, other, time,
                           run->sites[site_of(launch, record)].kind >= CHECK_ATOMIC_WRITE);
}

INLINED gboolean is_before(const Visit *visit, gint64 record, gint64 mine) {
  return !record || (record < visit->order.barrier && record >= visit->order.oldest) ||
         IS_PLAINLY_BEFORE(visit->order, record, mine) ||
         (visit->needs_clocks && is_before_by_clocks(visit->call->run, record, mine));
}

// Where the bytes that a lane is about to write are now, or NULL if that is not known.
INLINED const char *value_of(const CheckCall *call, guint lane, const CheckRegion *region,
                             guint64 *buffer) {
  const ToolSite *site = &call->run->sites[call->site];
  if (!(site->flags & (CHECK_HAS_VALUE | CHECK_HAS_SOURCE)))
    return NULL;
  *buffer = simt_gang_value(&call->gang->operands[2], lane);
  if (site->flags & CHECK_HAS_VALUE)
    return (const char *)buffer;
  // The site before is the copy's read. A copy within one region may overlap another lane's.
  const CheckRegion *source = call->run->site_states[call->site - 1].region;
  return source && source != region && !source->is_freed && check_holds(source, *buffer, site->size)
             ? cpu_backing(*buffer)
             : NULL;
}

INLINED guint64 value_size(const CheckCall *call, guint64 size) {
  return call->run->sites[call->site].flags & CHECK_HAS_VALUE ? MIN(size, sizeof(guint64)) : size;
}

// Makes the writes of consecutive lanes to consecutive addresses.
INLINED void write_ahead(const Visit *visit, guint lane, guint count, guint64 offset,
                         guint64 size) {
  const CheckCall *call = visit->call;
  const SimtGangOperand *values = &call->gang->operands[2];
  char *to = cpu_backing(visit->shadow->region->start + offset);
  if (size == sizeof(guint32) && !values->shift &&
      call->run->sites[call->site].flags & CHECK_HAS_VALUE) {
    const guint64 *restrict from = values->values + lane;
    for (guint64 i = 0; i < count; i++)
      memcpy(to + i * sizeof(guint32), &(guint32){from[i]}, sizeof(guint32));
    return;
  }
  for (guint i = 0; i < count; i++) {
    guint64 buffer = 0;
    const char *value = value_of(call, lane + i, visit->shadow->region, &buffer);
    if (value && size == 1)
      to[i] = *value;
    else if (value)
      memcpy(to + i * size, value, value_size(call, size));
  }
}

// Whether some thread has waited for the unit to have a certain value.
static gboolean is_flag(const CheckRun *run, const CheckPage *page, guint unit) {
  SIMT_EACH_BIT (plane, page->present)
    if (run->sites[site_of(run->launch, page->planes[plane][unit])].flags & CHECK_AWAITS_VALUE)
      return TRUE;
  return FALSE;
}

// Whether a lane's write stores what the conflicting one has stored, or is about to.
static gboolean has_same_value(const CheckCall *call, const CheckRegion *region, guint lane,
                               guint64 size, const CheckConflict *conflict) {
  const SimtGang *gang = call->gang;
  guint64 buffers[2], address = simt_gang_value(gang->operands, lane);
  const char *value = value_of(call, lane, region, &buffers[0]), *earlier = cpu_backing(address);
  guint other = conflict->rank - gang->first;
  if (conflict->site == call->site && conflict->block == call->run->block && other < lane &&
      gang->lanes >> other & 1 && simt_gang_value(gang->operands, other) == address)
    earlier = value_of(call, other, region, &buffers[1]);
  return value && earlier && memcmp(earlier, value, value_size(call, size)) == 0;
}

static __attribute__((noinline)) void judge(const CheckCall *call, const CheckRegion *region,
                                            const CheckPage *page, gint64 record, guint lane,
                                            guint64 offset, guint64 size) {
  const CheckLaunch *launch = call->run->launch;
  CheckConflict conflict = {.site = site_of(launch, record),
                            .block = record >> launch->block_shift,
                            .rank = rank_of(launch, record),
                            .address = region->start + offset,
                            .is_shared = region->space == CHECK_SHARED};
  if (call->run->site_states[call->site].raced_with == conflict.site)
    return;
  conflict.is_flag = is_flag(call->run, page, offset % CHECK_PAGE_BYTES >> page->shift);
  conflict.has_same_value = has_same_value(call, region, lane, size, &conflict);
  check_judge(call->run, call->site, call->gang->first + lane, size, region, &conflict);
}

// Examines and records one lane's access to the unit at `offset`.
INLINED void visit_unit(const Visit *visit, guint lane, guint64 offset, guint64 size) {
  const CheckPage *page = visit->page;
  guint unit = offset % CHECK_PAGE_BYTES >> page->shift, own = check_first_plane(visit->kind);
  gint64 mine = visit->record + ((gint64)lane << visit->thread_shift);
  SIMT_EACH_BIT (plane, visit->planes & page->present)
    if (!is_before(visit, page->planes[plane][unit], mine))
      judge(visit->call, visit->shadow->region, page, page->planes[plane][unit], lane, offset,
            size);
  gint64 *first = &plane_of(visit, own)[unit];
  if (visit->kind == CHECK_WRITE || is_before(visit, *first, mine)) {
    *first = mine;
    return;
  }
  gint64 *second = &plane_of(visit, own + 1)[unit];
  if (IS_FARTHER(visit->order, *first, mine, *second) || is_before(visit, *second, mine))
    *second = mine;
}

#define CHOOSE(mask, yes, no) (((yes) & (mask)) | ((no) & ~(mask)))

// The units of one page that consecutive lanes access, 2^spread to each lane.
typedef struct {
  guint lane, unit, spread;
  gint64 count;
} Stretch;

// Runs the body for each vector of a stretch's units. `at` is the number of the first, `mine` has
// the records of their accesses, and `is_used` masks out the units past the end.
#define EACH_VECTOR(visit, stretch, ...)                                                           \
  do {                                                                                             \
    Records index = {0, 1, 2, 3};                                                                  \
    for (gint64 done = 0; done < (stretch)->count;                                                 \
         done += VECTOR_RECORDS, index += VECTOR_RECORDS) {                                        \
      gint64 at = (stretch)->unit + done;                                                          \
      Records is_used = index < (stretch)->count;                                                  \
      Records mine =                                                                               \
          (visit)->record + (Records)((((Indices)index >> (stretch)->spread) + (stretch)->lane)    \
                                      << (visit)->thread_shift);                                   \
      __VA_ARGS__                                                                                  \
    }                                                                                              \
  } while (0)

INLINED gboolean are_all_before(const Visit *visit, const Stretch *stretch, const gint64 *plane) {
  const Order order = visit->order;
  // Most records are empty or from before the last barrier. Units past the end only cause a doubt.
  Records is_old = ~(Records){0}, doubts = {0};
  for (gint64 done = 0; done < stretch->count; done += VECTOR_RECORDS) {
    Records records = *(const Records *)(plane + stretch->unit + done);
    is_old &= (records == 0) | ((records >= order.oldest) & (records < order.barrier));
  }
  if (__builtin_reduce_and(is_old))
    return TRUE;
  EACH_VECTOR(visit, stretch, {
    Records records = *(const Records *)(plane + at);
    doubts |= is_used & ~IS_PLAINLY_BEFORE(order, records, mine);
  });
  return !__builtin_reduce_or(doubts);
}

// Records a stretch of accesses, unless one of them may race. Returns whether it did.
INLINED gboolean visit_together(const Visit *visit, const Stretch *stretch) {
  const Order order = visit->order;
  SIMT_EACH_BIT (plane, visit->planes & visit->page->present)
    if (!are_all_before(visit, stretch, visit->page->planes[plane]))
      return FALSE;
  guint own = check_first_plane(visit->kind);
  gint64 *firsts = plane_of(visit, own);
  if (visit->kind == CHECK_WRITE || are_all_before(visit, stretch, firsts)) {
    if (stretch->count % VECTOR_RECORDS)
      EACH_VECTOR(visit, stretch, {
        *(Records *)(firsts + at) = CHOOSE(is_used, mine, *(Records *)(firsts + at));
      });
    else
      EACH_VECTOR(visit, stretch, {
        (void)is_used;
        *(Records *)(firsts + at) = mine;
      });
    return TRUE;
  }
  if (visit->needs_clocks)
    return FALSE;
  gint64 *seconds = plane_of(visit, own + 1);
  EACH_VECTOR(visit, stretch, {
    Records first = *(Records *)(firsts + at), second = *(Records *)(seconds + at);
    Records keeps_first = ~IS_PLAINLY_BEFORE(order, first, mine);
    Records is_better =
        IS_FARTHER(order, first, mine, second) | IS_PLAINLY_BEFORE(order, second, mine);
    *(Records *)(seconds + at) = CHOOSE(is_used & keeps_first & is_better, mine, second);
    *(Records *)(firsts + at) = CHOOSE(is_used & ~keeps_first, mine, first);
  });
  return TRUE;
}

static void report_shadow_full(const CheckCall *call) {
  if (check_is_new(call->run, CHECK_INCOMPLETE, 0) && call->run->launch->is_thorough)
    check_submit(call->run->launch->checker,
                 check_draft(call->run, CHECK_INCOMPLETE, call->site, call->gang->first,
                             "the record of accesses is full, so races in memory first used after "
                             "this one are not found"));
}

INLINED void leave_page(Visit *visit) {
  if (visit->page && visit->is_global)
    g_mutex_unlock(&visit->page->lock);
}

// Moves to the page of an access, and makes its units small enough. Fails if there is no page.
INLINED gboolean enter_page(Visit *visit, guint64 offset, guint64 size) {
  if (offset / CHECK_PAGE_BYTES != visit->page_number) {
    leave_page(visit);
    visit->page_number = offset / CHECK_PAGE_BYTES;
    if (!(visit->page = check_shadow_page(visit->shadow, offset))) {
      report_shadow_full(visit->call);
    } else if (visit->is_global) {
      // Registered host memory may not be mapped, and a fault must not happen under the lock.
      if (visit->kind == CHECK_WRITE)
        (void)*(volatile char *)cpu_backing(visit->shadow->region->start + offset);
      g_mutex_lock(&visit->page->lock);
    }
  }
  if (visit->page && (offset | size) & ((1U << visit->page->shift) - 1))
    check_shadow_refine(visit->shadow, visit->page, __builtin_ctzll(offset | size));
  return visit->page != NULL;
}

INLINED void visit_lane(Visit *visit, guint lane, guint64 offset, guint64 size) {
  for (guint64 at = offset; at < offset + size;) {
    if (!enter_page(visit, at, offset + size - at))
      return;
    visit_unit(visit, lane, at, size);
    at += 1U << visit->page->shift;
  }
  if (visit->writes_ahead)
    write_ahead(visit, lane, 1, offset, size);
}

// Records as many of a dense batch's accesses from `index` on as vectors can, and returns how many.
INLINED guint visit_dense(Visit *visit, const CheckBatch *batch, guint index) {
  guint64 size = batch->size, offset = check_offset_at(batch, index);
  guint lane = check_lane_at(batch, index);
  if (size & (size - 1) || batch->count - index < 2 || !enter_page(visit, offset, size))
    return 0;
  guint size_shift = __builtin_ctzll(size), spread = size_shift - visit->page->shift;
  guint count =
      MIN(batch->count - index, (CHECK_PAGE_BYTES - offset % CHECK_PAGE_BYTES) >> size_shift);
  if (!visit_together(visit, &(Stretch){.lane = lane,
                                        .unit = offset % CHECK_PAGE_BYTES >> visit->page->shift,
                                        .spread = spread,
                                        .count = (gint64)count << spread}))
    return 0;
  if (visit->writes_ahead)
    write_ahead(visit, lane, count, offset, size);
  return count;
}

__attribute__((target_clones("avx2", "default"))) static void
visit_batch(const CheckCall *call, const CheckBatch *batch, CheckShadow *shadow) {
  Visit visit = visit_new(call, shadow);
  guint index = 0;
  for (guint done = batch->is_dense; done && index < batch->count; index += done)
    done = visit_dense(&visit, batch, index);
  for (; index < batch->count; index++)
    visit_lane(&visit, check_lane_at(batch, index), check_offset_at(batch, index), batch->size);
  leave_page(&visit);
}

void check_race(const CheckCall *call, const CheckBatch *batch, CheckShadow *shadow) {
  visit_batch(call, batch, shadow);
}
