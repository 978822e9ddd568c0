// Checks a gang's accesses against the allocation or variable that contains them, and passes the
// valid ones on to be checked for races. Each site remembers its last region, so a group of lanes
// with evenly spaced addresses usually costs two comparisons.
#include "device/cpu/context.h"
#include "device/tools/check/private.h"

// Whether the access lands in `region` although it is indexed from the start of a different region,
// which is an overrun however large the index is. Any other base pointer proves nothing, since
// programs do keep pointers that are out of bounds.
static gboolean is_from_other_region(CheckRun *run, guint32 site, guint rank,
                                     const CheckRegion *region, guint64 base) {
  if (base - region->start <= region->size || (region->run && region->run != run) ||
      base == run->site_states[site].loose_base)
    return FALSE;
  const CheckRegion *origin = check_find_region(run, rank, base, 0);
  if (origin && origin->start == base)
    return TRUE;
  run->site_states[site].loose_base = base;
  return FALSE;
}

// Makes the region the site's current one.
static void enter_region(CheckRun *run, guint32 number, CheckRegion *region) {
  const ToolSite *site = &run->sites[number];
  CheckSiteState *state = &run->site_states[number];
  state->region = region;
  state->start = region->start;
  // Each thread has its own local variables, and the size of a range differs from call to call.
  // Another block of the cluster may exit at any time.
  gboolean is_remote = region->run && region->run != run;
  state->room =
      region->space == CHECK_LOCAL || !site->size || is_remote ? 0 : region->size - site->size + 1;
  state->flags = check_flags_for(run, site, region);
  // An atomic operation may need no record, and is then not looked at again.
  if (site->kind != CHECK_WRITE && check_writes(site->kind) && region->space == CHECK_GLOBAL)
    run->can_undo = run->may_undo = FALSE;
  CheckShadow *shadow = state->shadow = check_shadow_of(run, region);
  if (!shadow)
    return;
  // The record of a wait shows that the word is a flag.
  guint kinds =
      check_conflicts(site->flags & CHECK_AWAITS_VALUE ? CHECK_ATOMIC_WRITE : site->kind) |
      check_conflicts(site->kind);
  state->records = region->space == CHECK_SHARED
                       ? !(site->flags & CHECK_IS_ALONE) || site->flags & CHECK_AWAITS_VALUE ||
                             run->async || check_has_neighbours(run)
                       : (kinds & shadow->kinds) != 0;
  if (!state->records && shadow->wants_uses) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->launch->lock);
    state->note = check_shadow_note_code(shadow, number);
    state->records = !state->note;
  } else if (!state->records) {
    state->shadow = NULL;
  }
}

static inline gboolean needs_flags(const ToolSite *site, const CheckSiteState *state) {
  return state->flags &&
         (!state->region->is_initialized || site->operation == CHECK_ASYNCHRONOUS_COPY);
}

// Checks accesses that are known to lie in the site's current region.
static void use_batch(const CheckCall *call, const CheckBatch *batch) {
  const ToolSite *site = &call->run->sites[call->site];
  const CheckSiteState *state = &call->run->site_states[call->site];
  if (call->run->can_undo && check_writes(site->kind) && state->region->space == CHECK_GLOBAL)
    check_save_for_undo(call, batch);
  if (call->run->async && state->region->run && check_writes(site->kind))
    check_async_write(call, batch);
  if (needs_flags(site, state))
    check_initialization(call, batch);
  if (!state->shadow)
    return;
  if (state->records)
    check_race(call, batch, state->shadow);
  else
    for (guint i = 0; i < (batch->is_dense ? 1 : batch->count); i++)
      check_shadow_note(state->shadow, batch->offsets[i],
                        batch->size * (batch->is_dense ? batch->count : 1), state->note,
                        check_writes(site->kind));
}

static inline void use_dense(const CheckCall *call, guint lane, guint count, guint64 offset,
                             guint64 size) {
  CheckBatch batch;
  batch.size = size;
  batch.count = count;
  batch.is_dense = TRUE;
  batch.lanes[0] = lane;
  batch.offsets[0] = offset;
  use_batch(call, &batch);
}

// Checks one lane's access from the start, and returns whether the lane should make it.
static gboolean check_lane(const CheckCall *call, guint lane) {
  CheckRun *run = call->run;
  const ToolSite *site = &run->sites[call->site];
  const CheckSiteState *state = &run->site_states[call->site];
  const SimtGangOperand *operands = call->gang->operands;
  guint rank = call->gang->first + lane;
  guint64 address = simt_gang_value(&operands[0], lane), base = simt_gang_value(&operands[1], lane);
  guint64 size = site->size ? site->size : simt_gang_value(&operands[2], lane);
  if (!size)
    return TRUE;
  if (address & (site->alignment - 1))
    return check_refuse(run, call->site, rank, address, base, size);
  if (address - state->start >= state->room || state->region->is_freed) {
    if (!check_run_at(run, address)) {
      check_report_absent_block(run, call->site, rank, address);
      return TRUE;
    }
    CheckRegion *region = check_find_region(run, rank, address, 0);
    if (region && region->space == CHECK_GLOBAL && run->worker->work->context->device->count > 1)
      check_report_other_device(run, call->site, rank, region, address);
    if (!region || !check_holds(region, address, size) || region->is_freed ||
        is_from_other_region(run, call->site, rank, region, base))
      return check_refuse(run, call->site, rank, address, base, size);
    enter_region(run, call->site, region);
  }
  gboolean is_visible = state->region->space <= CHECK_SHARED;
  if (is_visible && run->warps[rank / SIMT_WARP_SIZE].locking >> rank % SIMT_WARP_SIZE & 1)
    check_use_lock(run, rank, site, address);
  use_dense(call, lane, 1, address - state->start, size);
  if (is_visible && run->launch->releases && check_writes(site->kind) &&
      (site->kind != CHECK_WRITE || site->flags & CHECK_IS_VOLATILE))
    check_release(run, rank, site, address);
  return TRUE;
}

// Returns the lanes that should skip the access.
static __attribute__((noinline)) guint32 check_each(const CheckCall *call, guint32 lanes) {
  guint32 skipped = 0;
  SIMT_EACH_BIT (lane, lanes)
    skipped |= (guint32)!check_lane(call, lane) << lane;
  return skipped;
}

// Checks the lanes' accesses, which all lie in the site's current region.
static __attribute__((noinline)) void use_lanes(const CheckCall *call, guint32 lanes,
                                                guint64 size) {
  const SimtGangOperand *addresses = call->gang->operands;
  guint64 start = call->run->site_states[call->site].start;
  guint first = __builtin_ctz(lanes);
  // A lane's access is part of a dense batch if its offset has this value, less lane * size.
  guint64 origin = simt_gang_value(addresses, first) - start - first * size, differences = 0;
  CheckBatch batch;
  guint count = 0;
  SIMT_EACH_BIT (lane, lanes) {
    guint64 offset = simt_gang_value(addresses, lane) - start;
    differences |= (offset - lane * size) ^ origin;
    batch.lanes[count] = lane;
    batch.offsets[count++] = offset;
  }
  batch.size = size;
  batch.count = count;
  batch.is_dense = !differences && g_bit_storage(lanes) == first + count;
  use_batch(call, &batch);
}

// Of lanes that access one address, these are enough to check.
static guint32 representatives(const CheckCall *call, guint32 lanes) {
  const CheckRun *run = call->run;
  const CheckSiteState *state = &run->site_states[call->site];
  guint32 first = lanes & -lanes, last = 1U << (31 - __builtin_clz(lanes));
  if (!state->shadow || !state->records)
    return first;
  gboolean differ = run->sites[call->site].kind == CHECK_WRITE || run->has_clocks ||
                    run->warps[call->gang->first / SIMT_WARP_SIZE].lanes;
  return differ ? lanes : first | last;
}

static inline gboolean is_inside(const ToolSite *site, const CheckSiteState *state, guint64 address,
                                 gint64 stride, guint count) {
  guint64 offset = address - state->start;
  return offset < state->room && offset + (count - 1) * stride < state->room &&
         !((address | stride) & (site->alignment - 1));
}

static guint32 check_groups(const CheckCall *call, const ToolSite *site,
                            const CheckSiteState *state) {
  const SimtGangOperand *addresses = call->gang->operands;
  guint width = 1U << addresses->shift;
  gint64 stride = addresses->stride;
  guint32 group = ((guint64)1 << width) - 1, skipped = 0;
  for (guint32 rest = call->gang->lanes, lanes = 0; rest; rest &= ~lanes) {
    guint first = __builtin_ctz(rest);
    lanes = rest & group << (first & -width);
    guint count = 32 - __builtin_clz(lanes) - first;
    guint64 address = simt_gang_value(addresses, first);
    if (!is_inside(site, state, address, stride, count) || state->region->is_freed)
      skipped |= check_each(call, lanes);
    else if (!needs_flags(site, state) && !state->shadow)
      continue;
    else if (stride == site->size && !((lanes >> first) & ((lanes >> first) + 1)))
      use_dense(call, first, count, address - state->start, site->size);
    else
      use_lanes(call, stride ? lanes : representatives(call, lanes), site->size);
  }
  return skipped;
}

// Whether all the lanes' addresses are aligned and inside the site's current region.
__attribute__((target_clones("avx2", "default"))) static gboolean
are_inside(const guint64 *addresses, guint32 lanes, guint64 start, guint64 room,
           guint64 alignment) {
  guint64 bad = 0;
  if (lanes == G_MAXUINT32)
    for (guint lane = 0; lane < SIMT_WARP_SIZE; lane++)
      bad |= (addresses[lane] - start >= room) | (addresses[lane] & (alignment - 1));
  else
    SIMT_EACH_BIT (lane, lanes)
      bad |= (addresses[lane] - start >= room) | (addresses[lane] & (alignment - 1));
  return !bad;
}

static guint32 check_scattered(const CheckCall *call, const ToolSite *site,
                               const CheckSiteState *state) {
  guint32 lanes = call->gang->lanes;
  if (!are_inside(call->gang->operands->values, lanes, state->start, state->room,
                  site->alignment) ||
      state->region->is_freed)
    return check_each(call, lanes);
  if (needs_flags(site, state) || state->shadow)
    use_lanes(call, lanes, site->size);
  return 0;
}

// Whether the accesses of a whole gang are valid, and nothing more need be done about them.
static inline gboolean is_settled(const SimtGang *gang, const ToolSite *site,
                                  const CheckSiteState *state) {
  const SimtGangOperand *addresses = gang->operands;
  if (state->shadow || !addresses->shift)
    return FALSE;
  // Lanes below the highest active one are taken to be active too.
  guint last_group = (31 - __builtin_clz(gang->lanes)) >> addresses->shift;
  guint64 reach = (guint64)addresses->stride * ((1U << addresses->shift) - 1);
  guint64 bits = addresses->stride, highest = 0;
  for (guint group = 0; group <= last_group; group++) {
    guint64 offset = addresses->values[group] - state->start;
    highest = MAX(highest, MAX(offset, offset + reach));
    bits |= addresses->values[group];
  }
  return highest < state->room && !(bits & (site->alignment - 1)) && !state->region->is_freed &&
         !needs_flags(site, state);
}

static __attribute__((noinline)) guint32 check_unsettled(CheckRun *run, guint32 number,
                                                         const SimtGang *gang) {
  const ToolSite *site = &run->sites[number];
  const CheckSiteState *state = &run->site_states[number];
  CheckCall call = {.run = run, .site = number, .gang = gang};
  gboolean may_order = run->launch->releases &&
                       (site->kind >= CHECK_ATOMIC_WRITE || site->flags & CHECK_IS_VOLATILE ||
                        run->warps[gang->first / SIMT_WARP_SIZE].locking);
  return gang->lanes & ~(may_order               ? check_each(&call, gang->lanes)
                         : gang->operands->shift ? check_groups(&call, site, state)
                                                 : check_scattered(&call, site, state));
}

guint32 check_access(CheckRun *run, guint32 site, const SimtGang *gang) {
  return !run->launch->releases && is_settled(gang, &run->sites[site], &run->site_states[site])
             ? gang->lanes
             : check_unsettled(run, site, gang);
}
