// Finds races. For each word, or for each byte where accesses are that small, shadow memory keeps a
// record of the last plain write and of up to three other accesses. Each record that conflicts with
// a new access must happen before that access. Of many unordered readers, the two whose threads are
// farthest apart are kept, since a barrier or collective that orders both of those orders all the
// rest.
//
// A record is 64 bits. From the most significant end, it holds the block, the thread, the time, the
// site and the CheckAccess. A time that does not fit is clamped, which can hide a race but cannot
// cause a false report.
#include "device/simt/address.h"
#include "device/tools/check/private.h"

enum { PAGE_BYTES = 4096, WORD_SHIFT = 2, PLANES = 4 };
enum { KIND_MASK = (1 << CHECK_KIND_BITS) - 1 };

typedef _Atomic guint64 Record;

// The records for one page of memory. They are written under the lock but may be read without it,
// so the coarser arrays stay allocated after the page has switched to a finer granularity.
typedef struct CheckPage {
  guint64 number;
  GMutex lock;
  atomic_uint shift; // Each record covers 2^shift bytes.
  // A plane is an array with one record for each unit of the page. Planes are indexed by shift and
  // then by number, and are allocated on first use. Plane 0 holds the plain writes.
  _Atomic(Record *) planes[WORD_SHIFT + 1][PLANES];
} CheckPage;

typedef struct {
  CheckRun *run;
  guint rank;
  gboolean is_shared;
  gboolean changes_nothing; // The access writes the value that is already there.
  guint64 record;
  guint64 racing, racing_address; // A record that races with the access, or 0.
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

// Returns NULL if the page has no records yet and shadow memory has reached its limit.
static CheckPage *find_page(CheckRun *run, gboolean is_shared, guint64 number) {
  CheckPage **cached = &run->pages[(number ^ number >> 8 ^ number >> 16) % CHECK_CACHED_PAGES];
  if (*cached && (*cached)->number == number)
    return *cached;
  CheckShadow *shadow = is_shared ? &run->shared_shadow : &run->launch->shadow;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shadow->lock);
  CheckPage *page = g_hash_table_lookup(shadow->pages, (void *)number);
  if (!page && (is_shared || run->launch->shadow_bytes < run->launch->checker->most_shadow_bytes)) {
    page = g_new(CheckPage, 1);
    *page = (CheckPage){.number = number, .shift = WORD_SHIFT};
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

// Whether the recorded access happens before the new one.
static inline gboolean is_before(const Access *access, guint64 record) {
  const CheckRun *run = access->run;
  const CheckLaunch *launch = run->launch;
  if (!((record ^ access->record) >> launch->who_shift))
    return TRUE;
  guint64 block = block_of(launch, record),
          time = record >> launch->time_shift & latest_time(launch);
  guint rank = rank_of(launch, record);
  if (block != run->block) {
    if (access->is_shared) // The record is from an earlier block that used this memory.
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

// Looks for a record that races with the access. Returns the plane in which to record the access,
// or -1 if it need not be recorded.
static inline int examine(Access *access, const CheckPage *page, guint shift, guint index) {
  guint kind = access->record & KIND_MASK;
  guint64 records[PLANES];
  for (int plane = 0; plane < PLANES; plane++) {
    const Record *all = page->planes[shift][plane];
    guint64 record = records[plane] = all ? all[index] : 0;
    if (record && conflicts[kind] >> (record & KIND_MASK) & 1 &&
        !(plane == 0 && access->changes_nothing) && !access->racing && !is_before(access, record)) {
      access->racing = record;
      access->racing_address = page->number * PAGE_BYTES + (index << shift);
    }
  }
  return kind == CHECK_WRITE ? 0 : choose_plane(access, records);
}

// Checks a read without the lock, and returns TRUE if the read need not be recorded. That is true
// of most reads of data that all blocks read, so their workers do not contend for the lock.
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

// Whether a race is entirely inside a library that synchronises by atomic or volatile accesses.
// CUB's single-pass algorithms pass tiles from block to block with flags and no fences. To work in
// place, they rely on a load being complete once its value has been used.
static gboolean is_internal_to_library(const CheckRun *run, guint32 site, guint32 other) {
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
  guint32 other = (access->racing & (((guint64)1 << launch->time_shift) - 1)) >> CHECK_KIND_BITS;
  if (run->site_states[site].raced_with == other)
    return;
  run->site_states[site].raced_with = other;
  if (!g_hash_table_add(run->raced, (void *)((guint64)MAX(site, other) << 32 | MIN(site, other))) ||
      is_internal_to_library(run, site, other))
    return;
  CheckDraft *draft =
      check_draft(run, CHECK_RACE, site, access->rank,
                  "race in %s: %s of %" G_GUINT64_FORMAT " byte%s", check_name_space(region->space),
                  check_name_access(&run->sites[site]), size, size == 1 ? "" : "s");
  draft->places[1].code = run->sites[other].place;
  g_autofree char *thread =
      check_name_thread(launch, block_of(launch, access->racing), rank_of(launch, access->racing));
  check_note(draft, draft->places[1], "nothing orders it with this %s by %s",
             check_name_access(&run->sites[other]), thread);
  check_note_region(draft, region, access->racing_address);
  check_submit(launch->checker, draft);
}

static void report_shadow_full(CheckRun *run, guint32 site) {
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
  Access access = {.run = run, .rank = check_rank(run), .is_shared = region->space == CHECK_SHARED};
  access.record = (run->block << launch->thread_bits | access.rank) << launch->who_shift |
                  MIN(run->now, latest_time(launch)) << launch->time_shift |
                  (guint64)site << CHECK_KIND_BITS | run->sites[site].kind;
  for (guint64 done = 0, step = 0; done < size; done += step) {
    step = MIN(size - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
    CheckPage *page = find_page(run, access.is_shared, (address + done) / PAGE_BYTES);
    // Touch the source and the destination first. Either may be host memory, and a fault must not
    // happen while the page's lock is held.
    for (guint64 i = done; value && i < done + step; i += MAX(step - 1, 1))
      (void)(*(volatile char *)cpu_backing(address + i) + ((const volatile char *)value)[i]);
    if (page)
      visit_page(&access, page, address + done, step, value ? (const char *)value + done : NULL);
    else
      report_shadow_full(run, site);
  }
  if (access.racing)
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
