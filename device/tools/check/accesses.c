// Checks each access against the allocation or variable that contains it. An invalid access is
// reported and skipped, so that the kernel keeps running and its other errors are found too.
#include "device/cpu/context.h"
#include "device/simt/address.h"
#include "device/tools/check/private.h"

// An address within this distance of an allocation is reported as an overrun of that allocation.
#define NEAR_BYTES ((guint64)1 << 21)
// An uninitialised byte within STRUCTURE_REACH of a written byte may be a struct's padding or an
// unused member. A copy of up to LARGEST_COMPARED_COPY bytes is compared with the bytes that it
// overwrites, since two writes of the same value are not reported as a race.
enum { STRUCTURE_REACH = 64, LARGEST_COMPARED_COPY = 64 };
// A skipped read gives zeros, so without this limit a kernel that searches past the end of an array
// would never stop.
enum { MOST_BAD_ACCESSES = 1 << 22 };

static gboolean holds(const CheckRegion *region, guint64 address, guint64 size) {
  return address - region->start < region->size && size <= region->start + region->size - address;
}

static guint64 distance(const CheckRegion *region, guint64 address) {
  if (address < region->start)
    return region->start - address;
  return address - region->start < MAX(region->size, 1)
             ? 0
             : address - region->start - region->size + 1;
}

// If one of these regions is within *reach of the address, sets *found to the nearest and *reach to
// its distance. Returns whether that region contains the address.
static gboolean find_among(CheckRegion *regions, guint count, guint64 address, guint64 *reach,
                           CheckRegion **found) {
  for (guint i = count; i-- > 0;) {
    if (distance(&regions[i], address) > *reach)
      continue;
    *found = &regions[i];
    if (!(*reach = distance(*found, address)))
      return TRUE;
  }
  return FALSE;
}

// The region that holds the address, or else the nearest within reach.
static CheckRegion *find(CheckRun *run, guint64 address, guint64 reach) {
  if (!cpu_memory_is_scratch(run->worker->resources.memory, address))
    return check_find_global(run->launch->checker, address, reach);
  const GArray *locals = run->threads[check_rank(run)].locals;
  CheckRegion *found = NULL;
  if (!(locals && find_among((CheckRegion *)locals->data, locals->len, address, &reach, &found)) &&
      !find_among(run->shared, run->shared_count, address, &reach, &found))
    find_among(&run->parameters, 1, address, &reach, &found);
  return found;
}

// Whether the access lands in `region` although it is indexed from the start of a different region,
// which is an overrun however large the index is. Any other base pointer proves nothing, since
// programs do keep pointers that are out of bounds.
static gboolean is_from_other_region(CheckRun *run, guint32 site, const CheckRegion *region,
                                     guint64 base) {
  if (base - region->start <= region->size || base == run->site_states[site].loose_base)
    return FALSE;
  const CheckRegion *origin = find(run, base, 0);
  if (origin && origin->start == base)
    return TRUE;
  run->site_states[site].loose_base = base;
  return FALSE;
}

static void report(CheckRun *run, CheckFinding finding, guint32 site, const CheckRegion *region,
                   guint64 address, guint64 size) {
  static const char *const mistakes[] = {[CHECK_OUT_OF_BOUNDS] = "out-of-bounds",
                                         [CHECK_USE_AFTER_FREE] = "use after free:",
                                         [CHECK_MISALIGNED] = "misaligned",
                                         [CHECK_UNINITIALIZED] = "uninitialised"};
  if (!check_is_new(run, finding, site))
    return;
  const ToolSite *access = &run->sites[site];
  CheckDraft *draft = check_draft(
      run, finding, site, check_rank(run), "%s %s of %" G_GUINT64_FORMAT " byte%s %s %s",
      mistakes[finding], finding == CHECK_UNINITIALIZED ? "read" : check_name_access(access), size,
      size == 1 ? "" : "s", region ? "in" : "outside",
      region ? check_name_space(region->space) : "all of the device's memory");
  if (finding == CHECK_MISALIGNED)
    check_note(draft, draft->places[0], "its address must be a multiple of %u", access->alignment);
  check_note_region(draft, region, address);
  check_submit(run->launch->checker, draft);
}

// Reports an invalid access, and returns whether to make it anyway. An access through a wild
// pointer is made, so that it faults as it would without the checker.
static gboolean refuse(CheckRun *run, guint32 site, guint64 address, guint64 base, guint64 size) {
  const CheckRegion *region = find(run, base, 0);
  region = region ? region : find(run, address, NEAR_BYTES);
  CheckFinding finding = CHECK_OUT_OF_BOUNDS;
  if (region && holds(region, address, size))
    finding = region->is_freed ? CHECK_USE_AFTER_FREE : CHECK_MISALIGNED;
  report(run, finding, site, region, address, size);
  if (!region && !cpu_memory_owns(run->worker->resources.memory, address))
    return TRUE;
  if (++run->bad_accesses > MOST_BAD_ACCESSES ||
      (size > CPU_TOOL_SPARE_BYTES && run->sites[site].size))
    cpu_worker_fail(run->worker, CUDA_ERROR_ILLEGAL_ADDRESS, "too many bad accesses to go on");
  return FALSE;
}

// Reports an access to another device's memory without peer access. The devices share one address
// space, so the access would otherwise succeed.
static void check_device(CheckRun *run, guint32 site, const CheckRegion *region, guint64 address) {
  const CpuContext *context = run->worker->work->context;
  CpuAllocation allocation;
  if (!cpu_memory_find(run->worker->resources.memory, address, &allocation) ||
      cpu_context_can_access(context, &allocation) || !check_is_new(run, CHECK_OTHER_DEVICE, site))
    return;
  CheckDraft *draft =
      check_draft(run, CHECK_OTHER_DEVICE, site, check_rank(run),
                  "%s in the memory of device %d, to which device %d has no peer access",
                  check_name_access(&run->sites[site]), allocation.ordinal, context->ordinal);
  check_note_region(draft, region, address);
  check_submit(run->launch->checker, draft);
}

static gboolean is_uninitialized(const CheckRegion *region, const guint8 *flags,
                                 const ToolSite *site, guint64 offset, guint64 size) {
  // Libraries read whole tiles, and then ignore the items that are out of range.
  if (!memchr(flags + offset, FALSE, size) || (region->space != CHECK_GLOBAL && !site->is_direct))
    return FALSE;
  if (!(site->flags & CHECK_MAY_PAD))
    return TRUE;
  guint64 reach = site->flags & CHECK_IS_PIECE ? STRUCTURE_REACH : 0;
  guint64 first = offset - MIN(offset, reach), end = MIN(offset + size + reach, region->size);
  return !memchr(flags + first, TRUE, end - first);
}

// Checks one access, and returns whether the kernel should make it.
static gboolean check(CheckRun *run, guint32 number, guint64 address, guint64 base, guint64 size,
                      const void *value) {
  const ToolSite *site = &run->sites[number];
  const CheckRegion *region = run->site_states[number].region;
  if (!region || !holds(region, address, size) || region->is_freed) {
    region = find(run, address, 0);
    run->site_states[number].region = region && region->space != CHECK_LOCAL ? region : NULL;
    if (region && region->space == CHECK_GLOBAL && run->worker->work->context->device->count > 1)
      check_device(run, number, region, address);
  }
  if (!region || !holds(region, address, size) || region->is_freed ||
      address & (site->alignment - 1) || is_from_other_region(run, number, region, base))
    return refuse(run, number, address, base, size);
  gboolean writes = site->kind != CHECK_READ && site->kind != CHECK_ATOMIC_READ;
  guint8 *flags = region->initialized;
  guint64 offset = address - region->start;
  if (flags && site->flags & CHECK_READS && is_uninitialized(region, flags, site, offset, size))
    report(run, CHECK_UNINITIALIZED, number, region, address, size);
  if (flags && writes)
    memset(flags + offset, TRUE, size);
  if (region->space != CHECK_GLOBAL && region->space != CHECK_SHARED)
    return TRUE;
  CheckThread *thread = &run->threads[check_rank(run)];
  thread->last_site = number;
  thread->has_returned = FALSE;
  check_race(run, number, region, address, size, value);
  if (site->kind >= CHECK_ATOMIC_WRITE && (run->has_clocks || site->flags & CHECK_RELEASES))
    check_order_release(run, check_rank(run), site, address);
  return TRUE;
}

guint64 cpu_tool_access(CpuWorker *worker, guint32 site, guint64 address, guint64 base,
                        guint64 value) {
  CheckRun *run = check_run(worker);
  const ToolSite *access = &run->sites[site];
  if (check(run, site, address, base, access->size,
            access->flags & CHECK_HAS_VALUE ? &value : NULL))
    return address;
  memset(cpu_backing(run->sink), 0, access->size);
  return run->sink;
}

guint64 cpu_tool_range(CpuWorker *worker, guint32 site, guint64 address, guint64 base, guint64 size,
                       guint64 from) {
  gboolean is_compared =
      from && size <= LARGEST_COMPARED_COPY && (from >= address + size || address >= from + size);
  return size && check(check_run(worker), site, address, base, size,
                       is_compared ? cpu_backing(from) : NULL)
             ? size
             : 0;
}

// Registers a local variable. Frames grow upwards, so any variable at or above this address
// belonged to a call that has returned.
void cpu_tool_local(CpuWorker *worker, guint64 address, guint64 size) {
  CheckRun *run = check_run(worker);
  CheckThread *thread = &run->threads[check_rank(run)];
  if (!thread->locals)
    thread->locals = g_array_new(FALSE, FALSE, sizeof(CheckRegion));
  const CheckRegion *locals = (CheckRegion *)thread->locals->data;
  guint kept = thread->locals->len;
  while (kept && locals[kept - 1].start + locals[kept - 1].size > address)
    kept--;
  g_array_append_vals(g_array_set_size(thread->locals, kept),
                      &(CheckRegion){.start = address, .size = size, .space = CHECK_LOCAL}, 1);
}

// Records where a local variable is declared. The instrumentation has reserved space for an array's
// initialisation flags directly after the array.
void cpu_tool_declare(CpuWorker *worker, guint32 site, guint64 address) {
  CheckRun *run = check_run(worker);
  CheckRegion *region = find(run, address, 0);
  if (!region)
    return;
  region->made.code = run->sites[site].place;
  if (run->sites[site].flags & CHECK_IS_ARRAY)
    region->initialized = memset(cpu_backing(address + region->size), FALSE, region->size);
}

void cpu_tool_variable(CpuWorker *worker, guint32 site, guint32 is_set, guint32 line) {
  CheckRun *run = check_run(worker);
  if (is_set || !check_is_new(run, CHECK_UNINITIALIZED, site))
    return;
  CheckDraft *draft = check_draft(run, CHECK_UNINITIALIZED, site, check_rank(run),
                                  "uninitialised read of a local variable");
  check_note(draft, (CheckPlace){.code = {.file = run->sites[site].place.file, .line = line}},
             "it is declared here");
  check_submit(run->launch->checker, draft);
}

void cpu_tool_malloc(CpuWorker *worker, guint32 site, guint64 address) {
  CheckRun *run = check_run(worker);
  CheckRegion *region = address ? find(run, address, 0) : NULL;
  if (!region)
    return;
  region->made.code = run->sites[site].place;
  check_forget(run, address, region->size);
}

guint64 cpu_tool_free(CpuWorker *worker, guint32 site, guint64 address) {
  CheckRun *run = check_run(worker);
  CheckRegion *region = address ? find(run, address, 0) : NULL;
  if (region && region->is_on_heap && region->start == address &&
      !atomic_exchange(&region->is_freed, TRUE)) {
    region->freed.code = run->sites[site].place;
    return address;
  }
  if (address && check_is_new(run, CHECK_BAD_FREE, site)) {
    CheckDraft *draft = check_draft(run, CHECK_BAD_FREE, site, check_rank(run), "%s",
                                    check_name_bad_free(region, address));
    check_note_region(draft, region, address);
    check_submit(run->launch->checker, draft);
  }
  return 0;
}
