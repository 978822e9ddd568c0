// Finds races. For each word, or each byte where accesses are that small, it keeps the last plain
// write and up to three other accesses, and checks that those which conflict with a new one happen
// before it. Of many unordered readers it keeps the two whose threads are farthest apart: a barrier
// or collective that orders both of those orders all the rest.
//
// A record is 64 bits. From the top: the block, the thread, the time, the site and the CheckAccess.
// A time that does not fit is cut to the largest that does, which can only hide a race.
#include "device/simt/address.h"
#include "device/tools/check/private.h"

enum { PAGE_BYTES = 4096, WORD_SHIFT = 2, PLANES = 4 };
enum { KIND_MASK = (1 << CHECK_KIND_BITS) - 1 };

typedef _Atomic guint64 Record;

// It is changed under its lock, and may be read without. So coarser planes stay once they are
// refined.
typedef struct CheckPage {
  guint64 number;
  GMutex lock;
  atomic_uint shift; // Of the bytes that a record stands for.
  // By shift. Each is made when first needed, and the first has the plain writes.
  _Atomic(Record *) planes[WORD_SHIFT + 1][PLANES];
} CheckPage;

typedef struct {
  CheckRun *run;
  guint rank;
  gboolean is_shared;
  gboolean changes_nothing; // It writes what is there already.
  guint64 record;
  guint64 rival, rival_address; // A record that it races with.
} Access;

#define BIT(kind) (1U << CHECK_##kind)
static const guint conflicts[CHECK_ACCESS_KINDS] = {
    [CHECK_READ] = BIT(WRITE) | BIT(ATOMIC_WRITE) | BIT(VOLATILE_UPDATE),
    [CHECK_WRITE] = ~0U,
    [CHECK_ATOMIC_READ] = BIT(WRITE),
    [CHECK_ATOMIC_WRITE] = BIT(READ) | BIT(WRITE),
    [CHECK_VOLATILE_UPDATE] = BIT(READ) | BIT(WRITE) | BIT(VOLATILE_UPDATE),
};

static void page_free(void *data) {
  CheckPage *page = data;
  for (int shift = 0; shift <= WORD_SHIFT; shift++)
    for (int plane = 0; plane < PLANES; plane++)
      g_free((void *)page->planes[shift][plane]);
  g_mutex_clear(&page->lock);
  g_free(page);
}

void check_shadow_init(CheckShadow *shadow) {
  g_mutex_init(&shadow->lock);
  shadow->pages = g_hash_table_new_full(NULL, NULL, NULL, page_free);
}

void check_shadow_clear(CheckShadow *shadow) {
  g_hash_table_unref(shadow->pages);
  g_mutex_clear(&shadow->lock);
}

// NULL if there is no room for another.
static CheckPage *find_page(CheckRun *run, gboolean is_shared, guint64 number) {
  CheckPage **cached = &run->pages[(number ^ number >> 8 ^ number >> 16) % CHECK_CACHED_PAGES];
  if (*cached && (*cached)->number == number)
    return *cached;
  CheckShadow *shadow = is_shared ? &run->shared_shadow : &run->launch->shadow;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shadow->lock);
  CheckPage *page = g_hash_table_lookup(shadow->pages, (void *)number);
  if (!page && (is_shared || run->launch->shadow_bytes < run->launch->checker->most_shadow_bytes)) {
    page = g_new(CheckPage, 1);
    *page = (CheckPage){number, .shift = WORD_SHIFT};
    g_mutex_init(&page->lock);
    g_hash_table_insert(shadow->pages, (void *)number, page);
  }
  return *cached = page;
}

static Record *plane_new(CheckRun *run, guint shift) {
  run->launch->shadow_bytes += (PAGE_BYTES >> shift) * sizeof(guint64);
  return g_new0(Record, PAGE_BYTES >> shift);
}

static void set(Record *place, guint64 record) {
  atomic_store_explicit(place, record, memory_order_relaxed);
}

static void refine(CheckRun *run, CheckPage *page, guint shift) {
  for (int plane = 0; plane < PLANES; plane++) {
    const Record *coarse = page->planes[page->shift][plane];
    Record *fine = page->planes[shift][plane] = coarse ? plane_new(run, shift) : NULL;
    for (guint i = 0; coarse && i < (guint)PAGE_BYTES >> shift; i++)
      set(&fine[i], coarse[i >> (page->shift - shift)]);
  }
  page->shift = shift;
}

static guint64 latest_time(const CheckLaunch *launch) {
  return ((guint64)1 << (launch->who_shift - launch->time_shift)) - 1;
}

static guint64 block_of(const CheckLaunch *launch, guint64 record) {
  return record >> launch->who_shift >> launch->thread_bits;
}

static guint rank_of(const CheckLaunch *launch, guint64 record) {
  return record >> launch->who_shift & ((1U << launch->thread_bits) - 1);
}

static inline gboolean is_before(const Access *access, guint64 record) {
  const CheckRun *run = access->run;
  const CheckLaunch *launch = run->launch;
  if (!((record ^ access->record) >> launch->who_shift))
    return TRUE;
  guint64 block = block_of(launch, record),
          time = record >> launch->time_shift & latest_time(launch);
  guint rank = rank_of(launch, record);
  if (block != run->block) {
    if (access->is_shared) // It is left from a block that has ended.
      return TRUE;
  } else if (time < run->barrier_time) {
    return TRUE;
  } else if (rank / SIMT_WARP_SIZE == access->rank / SIMT_WARP_SIZE) {
    const CheckWarp *warp = &run->warps[rank / SIMT_WARP_SIZE];
    if (time < warp->time ||
        (warp->lanes && time < warp->lanes[access->rank % SIMT_WARP_SIZE][rank % SIMT_WARP_SIZE]))
      return TRUE;
  }
  return run->has_clocks && check_order_knows(run, access->rank, block, rank, time,
                                              (record & KIND_MASK) >= CHECK_ATOMIC_READ);
}

// The plane for the record of an access other than a plain write, or -1 if it adds nothing.
static inline int choose_plane(const Access *access, const guint64 records[PLANES]) {
  int peers[2], peer_count = 0, empty = 0, spare = 0;
  for (int plane = 1; plane < PLANES; plane++) {
    if (!records[plane])
      empty = empty ? empty : plane;
    else if ((records[plane] ^ access->record) & KIND_MASK)
      spare = !spare || is_before(access, records[plane]) ? plane : spare;
    else if (is_before(access, records[plane]))
      return plane;
    else if (peer_count < 2)
      peers[peer_count++] = plane;
  }
  if (peer_count < 2)
    return empty ? empty : spare;
  guint shift = access->run->launch->who_shift;
  guint64 first = records[peers[0]];
  return (first ^ access->record) >> shift > (first ^ records[peers[1]]) >> shift ? peers[1] : -1;
}

// Looks for a rival among the records, and returns the plane for the access's own, or -1.
static inline int examine(Access *access, const CheckPage *page, guint shift, guint index) {
  guint kind = access->record & KIND_MASK;
  guint64 records[PLANES];
  for (int plane = 0; plane < PLANES; plane++) {
    const Record *all = page->planes[shift][plane];
    guint64 record = records[plane] = all ? all[index] : 0;
    if (record && conflicts[kind] >> (record & KIND_MASK) & 1 &&
        !(plane == 0 && access->changes_nothing) && !access->rival && !is_before(access, record)) {
      access->rival = record;
      access->rival_address = page->number * PAGE_BYTES + (index << shift);
    }
  }
  return kind == CHECK_WRITE ? 0 : choose_plane(access, records);
}

// So it is for most reads of what all blocks read, and their workers then need not take turns.
static gboolean leaves_no_record(Access *access, const CheckPage *page, guint offset, guint size) {
  guint shift = page->shift;
  if (!page->planes[shift][2] || (guint)__builtin_ctz(offset | size) < shift)
    return FALSE;
  for (guint index = offset >> shift; index < (offset + size) >> shift; index++)
    if (examine(access, page, shift, index) >= 0)
      return FALSE;
  return TRUE;
}

static void visit_page(Access *access, CheckPage *page, guint64 address, guint size,
                       const char *value) {
  guint offset = address % PAGE_BYTES;
  if (!access->is_shared) {
    if ((access->record & KIND_MASK) != CHECK_WRITE && leaves_no_record(access, page, offset, size))
      return;
    g_mutex_lock(&page->lock);
  }
  // The write is made here as well, so that another worker never sees its record without its value.
  if (value && !(access->changes_nothing = memcmp(cpu_backing(address), value, size) == 0))
    memcpy(cpu_backing(address), value, size);
  if ((guint)__builtin_ctz(offset | size) < page->shift)
    refine(access->run, page, __builtin_ctz(offset | size));
  guint shift = page->shift;
  for (guint index = offset >> shift; index < (offset + size) >> shift; index++) {
    int plane = examine(access, page, shift, index);
    if (plane < 0)
      continue;
    if (!page->planes[shift][plane])
      page->planes[shift][plane] = plane_new(access->run, shift);
    set(&page->planes[shift][plane][index], access->record);
  }
  if (!access->is_shared)
    g_mutex_unlock(&page->lock);
}

// CUB's single-pass algorithms hand tiles from block to block by flags without fences, and count on
// a load being done once its value is used. That lets them work in place.
static gboolean is_librarys_own(const CheckRun *run, guint32 site, guint32 other) {
  if (run->sites[site].is_users || run->sites[other].is_users)
    return FALSE;
  for (guint i = 0; i < run->launch->kernel->sites->len; i++)
    if (run->sites[i].kind >= CHECK_ATOMIC_READ && !run->sites[i].is_users)
      return TRUE;
  return FALSE;
}

static void report_race(const Access *access, guint32 site, const CheckRegion *region,
                        guint64 size) {
  CheckRun *run = access->run;
  const CheckLaunch *launch = run->launch;
  guint32 other = (access->rival & (((guint64)1 << launch->time_shift) - 1)) >> CHECK_KIND_BITS;
  if (run->site_states[site].raced_with == other)
    return;
  run->site_states[site].raced_with = other;
  if (!g_hash_table_add(run->raced, (void *)((guint64)MAX(site, other) << 32 | MIN(site, other))) ||
      is_librarys_own(run, site, other))
    return;
  CheckDraft *draft =
      check_draft(run, CHECK_RACE, site, access->rank,
                  "race in %s: %s of %" G_GUINT64_FORMAT " byte%s", check_name_space(region->space),
                  check_name_access(&run->sites[site]), size, size == 1 ? "" : "s");
  draft->places[1].code = run->sites[other].place;
  g_autofree char *thread =
      check_name_thread(launch, block_of(launch, access->rival), rank_of(launch, access->rival));
  check_note(draft, draft->places[1], "nothing orders it with this %s by %s",
             check_name_access(&run->sites[other]), thread);
  check_note_region(draft, region, access->rival_address);
  check_submit(launch->checker, draft);
}

static void report_no_room(CheckRun *run, guint32 site) {
  if (!check_is_new(run, CHECK_INCOMPLETE, 0))
    return;
  CheckDraft *draft =
      check_draft(run, CHECK_INCOMPLETE, site, check_rank(run),
                  "the record of accesses is full, so races in memory first used after this one "
                  "are not found");
  draft->report.is_error = FALSE;
  check_submit(run->launch->checker, draft);
}

void check_race(CheckRun *run, guint32 site, const CheckRegion *region, guint64 address,
                guint64 size, const void *value) {
  const CheckLaunch *launch = run->launch;
  Access access = {run, check_rank(run), region->space == CHECK_SHARED};
  access.record = (run->block << launch->thread_bits | access.rank) << launch->who_shift |
                  MIN(run->now, latest_time(launch)) << launch->time_shift |
                  (guint64)site << CHECK_KIND_BITS | run->sites[site].kind;
  for (guint64 done = 0, step = 0; done < size; done += step) {
    step = MIN(size - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
    CheckPage *page = find_page(run, access.is_shared, (address + done) / PAGE_BYTES);
    // Either side may be the host's memory, and must not fault under the page's lock.
    for (guint64 i = done; value && i < done + step; i += MAX(step - 1, 1))
      (void)(*(volatile char *)cpu_backing(address + i) + ((const volatile char *)value)[i]);
    if (page)
      visit_page(&access, page, address + done, step, value ? (const char *)value + done : NULL);
    else
      report_no_room(run, site);
  }
  if (access.rival)
    report_race(&access, site, region, size);
}

void check_forget(CheckRun *run, guint64 address, guint64 size) {
  for (guint64 done = 0, step = 0; done < size; done += step) {
    guint offset = (address + done) % PAGE_BYTES;
    step = MIN(size - done, PAGE_BYTES - offset);
    CheckPage *page = find_page(run, FALSE, (address + done) / PAGE_BYTES);
    if (!page)
      continue;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&page->lock);
    guint shift = page->shift;
    for (int plane = 0; plane < PLANES; plane++)
      for (guint i = offset >> shift; page->planes[shift][plane] && i << shift < offset + step; i++)
        set(&page->planes[shift][plane][i], 0);
  }
}
