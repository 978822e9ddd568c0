// Decides whether two unordered accesses are a race, a racy idiom that works on every GPU, or
// correct, and writes the report.
#include "device/tools/check/private.h"

typedef enum { CORRECT, RACE, WARP_SYNCHRONOUS, GUARDED_ATOMIC } Verdict;

static gboolean is_atomic(const ToolSite *site) { return site->kind >= CHECK_ATOMIC_WRITE; }

static gboolean is_strong(const ToolSite *site) {
  return is_atomic(site) || site->flags & CHECK_IS_VOLATILE;
}

// Whether the first access polls a flag that the second sets. A library's reads are taken to.
static gboolean polls(const ToolSite *reader, const ToolSite *writer) {
  return is_atomic(reader) && writer->flags & CHECK_IS_VOLATILE &&
         (reader->flags & CHECK_IS_TESTED || !check_writes(reader->kind) || !reader->is_direct);
}

static gboolean guards(const ToolSite *reader, const ToolSite *writer) {
  return reader->flags & CHECK_IS_GUARD && is_atomic(writer);
}

static Verdict find_verdict(const CheckRun *run, guint32 number, guint rank,
                            const CheckConflict *conflict) {
  const ToolSite *site = &run->sites[number], *other = &run->sites[conflict->site];
  gboolean is_same_block = conflict->block == run->block;
  // The blocks of a cluster are checked together, and their shared memory has only one scope.
  gboolean is_distant = !is_same_block && !conflict->is_shared;
  gboolean is_out_of_scope = is_distant && (site->flags | other->flags) & CHECK_IS_NARROW;
  if (site->kind == CHECK_WRITE && other->kind == CHECK_WRITE &&
      (conflict->has_same_value ||
       (site->flags & other->flags & CHECK_STORES_CONSTANT && site->size == other->size &&
        site->constant == other->constant)))
    return CORRECT;
  // Threads take turns to write a flag that they wait for, and read it again afterwards.
  if (conflict->is_flag && !is_out_of_scope &&
      ((is_strong(site) && is_strong(other)) ||
       (site->kind == CHECK_WRITE && other->kind == CHECK_WRITE &&
        other->flags & CHECK_IS_VOLATILE)))
    return CORRECT;
  if (!is_out_of_scope &&
      ((is_atomic(site) && is_atomic(other)) || polls(site, other) || polls(other, site)))
    return CORRECT;
  // CUB's single-pass algorithms pass tiles from block to block with flags and no fences. To work
  // in place, they rely on a load being complete once its value has been used.
  if (!site->is_users && !other->is_users && run->launch->library_signals)
    return CORRECT;
  // The fences that order the two may be in a block that was not checked.
  if (is_distant && run->launch->releases && run->launch->sample.is_partial)
    return CORRECT;
  if (guards(site, other) || guards(other, site))
    return GUARDED_ATOMIC;
  gboolean is_same_warp = is_same_block && conflict->rank / SIMT_WARP_SIZE == rank / SIMT_WARP_SIZE;
  gboolean loses_update =
      number == conflict->site || (site->flags | other->flags) & CHECK_IS_UPDATE;
  return is_same_warp && is_strong(site) && is_strong(other) && !loses_update ? WARP_SYNCHRONOUS
                                                                              : RACE;
}

static void add_advice(CheckRun *run, CheckDraft *draft, Verdict verdict, const ToolSite *site,
                       const ToolSite *other, gboolean is_near) {
  guint32 lock = run->launch->unfenced_lock;
  if (verdict == WARP_SYNCHRONOUS)
    check_note(draft, draft->places[0],
               "this relies on the lanes of a warp running in step, which CUDA does not promise; "
               "put __syncwarp() between each read and write, or use __shfl_down_sync");
  else if (verdict == GUARDED_ATOMIC)
    check_note(draft, draft->places[!(site->flags & CHECK_IS_GUARD)],
               "a stale value here is harmless, since it only decides whether to make the atomic "
               "operation; to say so, read it with cuda::atomic_ref's load(memory_order_relaxed)");
  else if (!is_near && (site->flags | other->flags) & CHECK_IS_NARROW)
    check_note(draft, draft->places[!(site->flags & CHECK_IS_NARROW)],
               "this is atomic only within its block");
  else if (lock)
    check_note(draft, (CheckPlace){.code = run->sites[lock].place},
               "a lock that is taken here needs a fence after it, whose scope covers both threads");
  else if (is_strong(site) && is_strong(other))
    check_note(draft, draft->places[0], "volatile does not order accesses, or make them atomic");
}

void check_judge(CheckRun *run, guint32 site, guint rank, guint64 size, const CheckRegion *region,
                 const CheckConflict *conflict) {
  guint32 other = conflict->site;
  Verdict verdict = find_verdict(run, site, rank, conflict);
  if (verdict == CORRECT)
    return;
  // The same two sites may still race between warps.
  if (verdict != WARP_SYNCHRONOUS)
    run->site_states[site].raced_with = other;
  guint64 key = ((guint64)MAX(site, other) << 32 | MIN(site, other)) << 1 | (verdict == RACE);
  if (!g_hash_table_add(run->raced, (void *)key))
    return;
  CheckDraft *draft =
      check_draft(run, verdict == RACE ? CHECK_RACE : CHECK_IDIOM, site, rank,
                  "race in %s: %s of %" G_GUINT64_FORMAT " byte%s", check_name_space(region->space),
                  check_name_access(&run->sites[site]), size, size == 1 ? "" : "s");
  draft->places[1].code = run->sites[other].place;
  g_autofree char *thread = check_name_thread(run->launch, conflict->block, conflict->rank);
  check_note(draft, draft->places[1], "nothing orders it with this %s by %s",
             check_name_access(&run->sites[other]), thread);
  add_advice(run, draft, verdict, &run->sites[site], &run->sites[other],
             conflict->block == run->block || conflict->is_shared);
  check_note_region(draft, region, conflict->address);
  check_submit(run->launch->checker, draft);
}
