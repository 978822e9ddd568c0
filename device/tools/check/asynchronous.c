// Checks what bulk copies and wgmma access. Native code reports each range when its instruction is
// issued, and most then count as accesses of the issuing thread. Two rules need more:
//
// - A read of shared memory lasts until its group is waited for, and a write must come after that.
// - A fence.proxy.async must lie between a thread's write and such a read. It counts if it is made
//   by the writer's warp or by the reader's warpgroup.
#include "device/tools/check/private.h"

enum { UNIT_BYTES = 16, GROUP_WARPS = CPU_WARPGROUP_THREADS / SIMT_WARP_SIZE };

// The reads of one instruction.
typedef struct {
  guint32 site, group;
  guint rank;
  gboolean is_product;
  guint64 end; // The logical time of the wait for it, or 0.
} Reading;

// A thread's write.
typedef struct {
  guint64 serial; // 0 if there is none, or a copy has overwritten it.
  guint32 site;
  guint rank;
} Writing;

// A bulk copy to global memory.
typedef struct {
  guint64 source;
  guint32 site;
  guint rank;
} Store;

typedef struct CheckAsync {
  gsize units;
  GArray *readings;   // The first is a placeholder.
  GArray *unfinished; // The indices of the readings that have not been waited for.
  guint32 reading_warps;
  guint32 *readers[EXACT_MAX_WARPS]; // For each unit, the index of the warp's last reading.
  Writing *writers;                  // For each unit.
  guint64 serial;                    // Counts writes and fences.
  guint64 fences[EXACT_MAX_WARPS];   // The serial of each warp's last proxy fence.
  guint64 source;                    // Of the copy that is being issued.
  GHashTable *stores;                // An address in global memory → the last Store to it.
} CheckAsync;

CheckAsync *check_async_new(const CheckRun *run) {
  CheckAsync *async = g_new0(CheckAsync, 1);
  async->units = run->shared_bytes / UNIT_BYTES + 1;
  async->readings = g_array_new(FALSE, TRUE, sizeof(Reading));
  async->unfinished = g_array_new(FALSE, FALSE, sizeof(guint32));
  async->writers = g_new(Writing, async->units);
  async->stores = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  return async;
}

static void forget_readers(CheckAsync *async) {
  SIMT_EACH_BIT (warp, async->reading_warps)
    g_clear_pointer(&async->readers[warp], g_free);
  async->reading_warps = 0;
}

void check_async_free(CheckAsync *async) {
  if (!async)
    return;
  forget_readers(async);
  g_array_unref(async->readings);
  g_array_unref(async->unfinished);
  g_hash_table_unref(async->stores);
  g_free(async->writers);
  g_free(async);
}

void check_async_begin_block(CheckRun *run) {
  CheckAsync *async = run->async;
  forget_readers(async);
  g_array_set_size(async->readings, 1);
  g_array_set_size(async->unfinished, 0);
  g_hash_table_remove_all(async->stores);
  memset(async->writers, 0, async->units * sizeof(Writing));
}

void check_async_fence(CheckRun *run, guint rank) {
  run->async->fences[rank / SIMT_WARP_SIZE] = ++run->async->serial;
}

static Reading *reading_at(const CheckAsync *async, guint32 index) {
  return &g_array_index(async->readings, Reading, index);
}

static const char *name_of(gboolean is_product) { return is_product ? "wgmma" : "bulk copy"; }

// Adds a note about the other access of a pair, and one about the variable, and submits the draft.
static void submit_pair(CheckRun *run, CheckDraft *draft, CheckRun *owner, guint32 site, guint rank,
                        const char *action, guint64 offset) {
  g_autofree char *thread = check_name_thread(run->launch, owner->block, rank);
  draft->places[1].code = run->sites[site].place;
  check_note(draft, draft->places[1], "%s %s", thread, action);
  guint64 address = owner->shared_start + offset;
  check_note_region(draft, check_find_region(owner, rank, address, 0), address);
  check_submit(run->launch->checker, draft);
}

static gboolean has_ended_for(const CheckRun *run, guint rank, const CheckRun *owner,
                              const Reading *reading) {
  if (!reading->end)
    return FALSE;
  if (run == owner &&
      (reading->end < run->barrier_time || reading->rank / SIMT_WARP_SIZE == rank / SIMT_WARP_SIZE))
    return TRUE;
  return check_order_knows(run, rank, owner->block, reading->rank, reading->end, FALSE);
}

// `settled` has each warp's reading that was judged last, which the next unit usually shares.
static void check_readers(const CheckCall *call, guint rank, CheckRun *owner, guint64 unit,
                          guint32 settled[EXACT_MAX_WARPS]) {
  CheckRun *run = call->run;
  SIMT_EACH_BIT (warp, owner->async->reading_warps) {
    guint32 index = owner->async->readers[warp][unit];
    if (!index || index == settled[warp])
      continue;
    const Reading *reading = reading_at(owner->async, settled[warp] = index);
    if (has_ended_for(run, rank, owner, reading) ||
        !check_is_new(run, CHECK_TILE_IN_USE, call->site))
      continue;
    submit_pair(run,
                check_draft(run, CHECK_TILE_IN_USE, call->site, rank,
                            "%s to shared memory that a %s may still be reading",
                            check_name_access(&run->sites[call->site]),
                            name_of(reading->is_product)),
                owner, reading->site, reading->rank,
                reading->end ? "issued it here, and nothing orders its wait before the write"
                             : "issued it here, and has not waited for it",
                unit * UNIT_BYTES);
  }
}

void check_async_write(const CheckCall *call, const CheckBatch *batch) {
  CheckRun *run = call->run;
  const CheckRegion *region = run->site_states[call->site].region;
  CheckRun *owner = region->run;
  guint32 settled[EXACT_MAX_WARPS] = {0};
  for (guint i = 0; i < batch->count; i++) {
    guint rank = call->gang->first + check_lane_at(batch, i);
    guint64 offset = region->start - owner->shared_start + check_offset_at(batch, i);
    // The kernel makes the accesses of a cp.async as it lands, and libraries add no fence for
    // those.
    gboolean needs_fence = owner == run &&
                           run->sites[call->site].operation != CHECK_ASYNCHRONOUS_COPY &&
                           !check_is_in_flight(run, offset, 1);
    Writing writing = {
        .serial = needs_fence ? ++run->async->serial : 0, .site = call->site, .rank = rank};
    for (guint64 unit = offset / UNIT_BYTES; unit * UNIT_BYTES < offset + batch->size; unit++) {
      check_readers(call, rank, owner, unit, settled);
      owner->async->writers[unit] = writing;
    }
  }
}

static gboolean is_fenced(const CheckAsync *async, const Writing *writing, guint reader) {
  guint64 latest = async->fences[writing->rank / SIMT_WARP_SIZE];
  for (guint i = 0; i < GROUP_WARPS; i++)
    latest = MAX(latest, async->fences[reader / CPU_WARPGROUP_THREADS * GROUP_WARPS + i]);
  return latest >= writing->serial;
}

// Consecutive ranges of one instruction share a reading.
static guint32 begin_reading(CheckAsync *async, Reading reading) {
  guint32 index = async->readings->len - 1;
  const Reading *last = reading_at(async, index);
  if (last->site == reading.site && last->rank == reading.rank && last->group == reading.group &&
      !last->end)
    return index;
  index++;
  g_array_append_val(async->readings, reading);
  g_array_append_val(async->unfinished, index);
  return index;
}

static void read_shared(CheckRun *run, const CpuAsyncAccess *access) {
  CheckAsync *async = run->async;
  guint32 site = run->issue_site + CHECK_ISSUE_READS;
  guint rank = access->thread, warp = rank / SIMT_WARP_SIZE;
  guint64 offset = access->address - run->shared_start;
  gboolean is_product = access->kind == CPU_ASYNC_PRODUCT_READS_SHARED;
  if (offset + access->size > run->shared_bytes)
    return;
  if (check_is_in_flight(run, offset, access->size))
    check_report_access(run, CHECK_IN_FLIGHT, site, rank,
                        check_find_region(run, rank, access->address, 0), access->address,
                        access->size);
  Reading reading = {.site = site, .group = access->group, .rank = rank, .is_product = is_product};
  guint32 index = access->is_grouped ? begin_reading(async, reading) : 0;
  if (!async->readers[warp])
    async->readers[warp] = g_new0(guint32, async->units);
  async->reading_warps |= 1U << warp;
  for (guint64 unit = offset / UNIT_BYTES; unit * UNIT_BYTES < offset + access->size; unit++) {
    const Writing *writing = &async->writers[unit];
    async->readers[warp][unit] = index;
    if (writing->serial && !is_fenced(async, writing, rank) &&
        check_is_new(run, CHECK_NO_PROXY_FENCE, site))
      submit_pair(
          run,
          check_draft(run, CHECK_NO_PROXY_FENCE, site, rank,
                      "missing proxy fence: a %s reads shared memory that a thread has written",
                      name_of(is_product)),
          run, writing->site, writing->rank, "wrote it here, and fence.proxy.async must follow",
          unit * UNIT_BYTES);
  }
}

// In CUTLASS's epilogues every lane of a warp issues the same store. Those write the same bytes, so
// only the first counts.
static gboolean repeats_store(CheckRun *run, const CpuAsyncAccess *access) {
  Store store = {.source = run->async->source, .site = run->issue_site, .rank = access->thread};
  const Store *last = g_hash_table_lookup(run->async->stores, (void *)access->address);
  if (last && last->source == store.source && last->site == store.site &&
      last->rank != store.rank && last->rank / SIMT_WARP_SIZE == store.rank / SIMT_WARP_SIZE)
    return TRUE;
  g_hash_table_insert(run->async->stores, (void *)access->address, g_memdup2(&store, sizeof store));
  return FALSE;
}

static gboolean on_issue(CpuWorker *worker, const CpuAsyncAccess *access) {
  CheckRun *run = (CheckRun *)worker->observer;
  if (run->is_paused)
    return TRUE;
  if (access->kind >= CPU_ASYNC_COPY_READS_SHARED)
    read_shared(run, access);
  // The rule about readers covers all that a record of a wgmma's many small reads would.
  if (access->kind == CPU_ASYNC_PRODUCT_READS_SHARED)
    return TRUE;
  if (access->kind == CPU_ASYNC_COPY_READS_SHARED)
    run->async->source = access->address;
  if (access->kind == CPU_ASYNC_WRITES_GLOBAL && !access->reduces && repeats_store(run, access))
    return TRUE;
  CheckIssueSite use =
      access->kind == CPU_ASYNC_READS_GLOBAL || access->kind == CPU_ASYNC_COPY_READS_SHARED
          ? CHECK_ISSUE_READS
      : access->reduces ? CHECK_ISSUE_REDUCES
                        : CHECK_ISSUE_WRITES;
  SimtGang *gang = &run->one_thread;
  gang->first = access->thread;
  gang->operands[0].values[0] = gang->operands[1].values[0] = access->address;
  gang->operands[2].values[0] = access->size;
  gboolean is_valid = check_access(run, run->issue_site + use, gang) != 0;
  // The kernel releases only to the barrier that it names, which for a multicast is its own.
  if (access->barrier && access->owner != worker && access->owner->observer)
    check_release(run, access->thread, &(ToolSite){.flags = CHECK_RELEASES}, access->barrier);
  return is_valid;
}

static void on_land(CpuWorker *owner, guint64 address, guint64 size) {
  CheckRun *run = (CheckRun *)owner->observer;
  guint64 offset = MIN(address - run->shared_start, run->shared_bytes);
  check_land(run, offset, MIN(size, run->shared_bytes - offset));
}

static void on_wait(CpuWorker *worker, guint thread, gboolean is_for_products, guint32 group) {
  CheckRun *run = (CheckRun *)worker->observer;
  GArray *unfinished = run->async->unfinished;
  for (guint i = unfinished->len; i-- > 0;) {
    Reading *reading = reading_at(run->async, g_array_index(unfinished, guint32, i));
    if (reading->rank == thread && reading->is_product == is_for_products &&
        (gint32)(group - reading->group) > 0) {
      reading->end = run->now;
      g_array_remove_index_fast(unfinished, i);
    }
  }
}

const CpuAsyncObserver check_async_observer = {.issue = on_issue, .land = on_land, .wait = on_wait};

void check_report_accumulator(CheckRun *run, guint32 site, guint rank) {
  if (!check_is_new(run, CHECK_ACCUMULATOR_IN_USE, site))
    return;
  CheckDraft *draft = check_draft(run, CHECK_ACCUMULATOR_IN_USE, site, rank,
                                  "early use of the accumulator of a wgmma");
  check_note(draft, draft->places[0], "no wgmma.wait_group has covered its group yet");
  check_submit(run->launch->checker, draft);
}

void check_report_unfenced_product(CheckRun *run, guint32 site, guint rank) {
  if (!check_is_new(run, CHECK_NO_PRODUCT_FENCE, site))
    return;
  CheckDraft *draft =
      check_draft(run, CHECK_NO_PRODUCT_FENCE, site, rank, "missing wgmma.fence before a wgmma");
  check_note(draft, draft->places[0],
             "PTX requires one before the first wgmma, and after the accumulator or the registers "
             "of A are set");
  check_submit(run->launch->checker, draft);
}
