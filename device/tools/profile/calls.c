// Receives the probes' gang calls from either engine, and keeps one worker's counts. Most requests
// repeat an earlier one's pattern of addresses, so the cost of each pattern is cached.
#include "device/cpu/async_observer.h"
#include "device/cpu/helpers/helpers.h"
#include "device/tools/profile/private.h"

#include <math.h>

enum { CACHED_PATTERNS = 1 << 10, PIECE_ROWS = 8 };

typedef struct {
  guint64 hash;
  ProfileCharge charge;
} Pattern;

typedef struct {
  guint64 warps, threads;
} Runs;

typedef struct {
  ProfileWait wait;
  const ProfileProbe *probe; // Of its last basic block, if that ended with a conditional branch.
  guint32 lanes;             // The lanes that ran that block.
} Warp;

struct ProfileRun {
  ExactObserver observer;
  ProfileTarget *target;
  const ProfileProbe *probes;
  guint64 shared;
  SimtGang gathered; // On the exact engine, the operands of the lanes that have called so far.

  // The block that is running.
  guint64 block;
  ProfileTrace *trace;
  double effort;
  guint copy_line; // Of the latest bulk copy.
  Warp warps[PROFILE_MOST_WARPS];

  ProfileBlocks blocks;
  Runs *runs;         // For each probe.
  ProfileLine *lines; // For each place.
  Pattern patterns[CACHED_PATTERNS];
};

ProfileRun *profile_run_new(ProfileTarget *target) {
  ProfileRun *run = g_new0(ProfileRun, 1);
  run->target = target;
  run->probes = (ProfileProbe *)target->program->probes->data;
  run->block = PROFILE_NO_BLOCK;
  run->runs = g_new0(Runs, target->program->probes->len);
  run->lines = g_new0(ProfileLine, target->program->places->len + 1);
  return run;
}

void profile_run_free(void *data) {
  ProfileRun *run = data;
  g_free(run->runs);
  g_free(run->lines);
  g_free(run);
}

static void end_block(ProfileRun *run) {
  if (run->block == PROFILE_NO_BLOCK)
    return;
  ProfileWait longest = {0};
  for (guint i = 0; i < PROFILE_MOST_WARPS && run->warps[i].lanes; i++) {
    longest.cycles = fmax(longest.cycles, run->warps[i].wait.cycles);
    longest.trips = fmax(longest.trips, run->warps[i].wait.trips);
    run->warps[i] = (Warp){0};
  }
  ProfileBlocks *sums = &run->blocks;
  sums->blocks++;
  sums->effort += run->effort;
  sums->squared_effort += run->effort * run->effort;
  sums->most_effort = fmax(sums->most_effort, run->effort);
  sums->wait.cycles += longest.cycles;
  sums->wait.trips += longest.trips;
  run->block = PROFILE_NO_BLOCK;
  run->effort = 0;
}

void profile_run_end(ExactObserver *observer, G_GNUC_UNUSED const SimtBlocks *blocks) {
  end_block((ProfileRun *)observer);
}

const ProfileBlocks *profile_run_blocks(const ProfileRun *run) { return &run->blocks; }

void profile_run_finish(ProfileRun *run, ProfileLine *lines, double factor) {
  const ProfileProgram *program = run->target->program;
  for (guint i = 0; i < program->shares->len; i++) {
    const ProfileShare *share = &g_array_index(program->shares, ProfileShare, i);
    const Runs *runs = &run->runs[share->probe];
    profile_line_add_scaled(&run->lines[share->line], &share->each_warp, (double)runs->warps);
    profile_line_add_scaled(&run->lines[share->line], &share->each_thread, (double)runs->threads);
    run->lines[share->line].operations -= share->skipped_operations * runs->threads;
  }
  for (guint i = 0; i < program->places->len; i++)
    profile_line_add_scaled(&lines[i], &run->lines[i], factor);
}

static void enter_block(ProfileRun *run, guint64 block) {
  if (block == run->block)
    return;
  end_block(run);
  run->block = block;
  run->trace = NULL;
  for (guint i = 0; i < PROFILE_TRACES; i++)
    if (block == run->target->traced_blocks[i])
      run->trace = run->target->traces[i];
}

// A branch has diverged if the warp's next basic block has some of its lanes, but not all.
static void count_run(ProfileRun *run, guint32 number, const SimtGang *gang) {
  const ProfileProbe *probe = &run->probes[number];
  Warp *warp = &run->warps[gang->first / SIMT_WARP_SIZE];
  if (probe->counts_block) {
    if (warp->probe && warp->lanes & gang->lanes && warp->lanes & ~gang->lanes)
      run->lines[warp->probe->branch_line].divergent_branches++;
    warp->probe = probe->branches ? probe : NULL;
    warp->lanes = gang->lanes;
  }
  warp->wait.cycles += probe->wait.cycles;
  warp->wait.trips += probe->wait.trips;
  run->effort += probe->effort;
  run->runs[number].warps++;
  run->runs[number].threads +=
      gang->lanes == G_MAXUINT32 ? SIMT_WARP_SIZE : __builtin_popcount(gang->lanes);
}

static void add_charge(ProfileRun *run, const ProfileProbe *probe, ProfileSpace space,
                       const ProfileCharge *charge) {
  static const ProfileTrafficKind kinds[] = {[PROFILE_IN_GLOBAL] = PROFILE_LOADS,
                                             [PROFILE_IN_SHARED] = PROFILE_SHARED,
                                             [PROFILE_IN_LOCAL] = PROFILE_LOCAL,
                                             [PROFILE_IN_CONSTANT] = PROFILE_CONSTANT};
  ProfileLine *line = &run->lines[probe->line];
  gboolean is_store = space == PROFILE_IN_GLOBAL && probe->access.use != PROFILE_READS;
  ProfileTraffic *traffic = &line->traffic[is_store ? PROFILE_STORES : kinds[space]];
  traffic->requests += charge->traffic.requests;
  traffic->bytes += charge->traffic.bytes;
  traffic->cost += charge->traffic.cost;
  traffic->least_cost += charge->traffic.least_cost;
  line->units[PROFILE_L1] += charge->l1;
  line->units[PROFILE_HALF_RATE_L1] += charge->half_rate_l1;
  line->units[PROFILE_L1_EXCESS] += charge->l1_excess;
  if (probe->access.use == PROFILE_READS)
    return;
  line->units[PROFILE_ATOMIC] += charge->atomic;
  line->units[PROFILE_LOCAL_STORES] += space == PROFILE_IN_LOCAL ? (double)charge->traffic.cost : 0;
  line->operations += charge->additions;
  line->double_operations += probe->access.width == sizeof(double) ? charge->additions : 0;
}

static ProfileRequest read_request(const SimtGangOperand *operand, guint32 lanes, guint width,
                                   gint64 offset) {
  ProfileRequest request = {.lanes = lanes, .width = width};
  SIMT_EACH_BIT (lane, lanes)
    request.addresses[lane] = simt_gang_value(operand, lane) + offset;
  return request;
}

// Equal for requests whose lanes have the same distances from each other, and the same place in a
// cache line or a word. Two patterns have the same hash by chance too rarely to matter.
static guint64 hash_pattern(guint32 number, ProfileSpace space, const SimtGangOperand *operand,
                            guint32 lanes) {
  const guint64 odd = 0x9e3779b97f4a7c15;
  guint shift = operand->shift;
  guint64 base = operand->values[__builtin_ctz(lanes) >> shift], hash = 0;
  guint64 group = ((guint64)1 << (1U << shift)) - 1;
  if (lanes == G_MAXUINT32)
    for (guint i = 1; i < (guint)SIMT_WARP_SIZE >> shift; i++)
      hash = (hash << 7 | hash >> 57) + (operand->values[i] - base) * odd;
  else
    for (guint i = 1; i < (guint)SIMT_WARP_SIZE >> shift; i++)
      hash = (hash << 7 | hash >> 57) +
             (lanes >> (i << shift) & group ? (operand->values[i] - base) * odd : 0);
  guint64 phase = base % (space == PROFILE_IN_SHARED ? PROFILE_WORD_BYTES : PROFILE_LINE_BYTES);
  hash = (hash ^ hash >> 31 ^ ((guint64)lanes << 32 | (guint32)operand->stride)) * odd;
  hash = (hash ^ hash >> 31 ^ ((guint64)number << 16 | phase << 8 | space << 4 | shift)) * odd;
  return hash | 1;
}

static __attribute__((noinline)) void learn_pattern(Pattern *pattern, const ProfileProbe *probe,
                                                    ProfileSpace space,
                                                    const SimtGangOperand *operand, guint32 lanes) {
  pattern->charge = (ProfileCharge){0};
  for (guint i = 0; i < probe->residues->len; i++) {
    const ProfileOffset *each = &g_array_index(probe->residues, ProfileOffset, i);
    ProfileRequest request = read_request(operand, lanes, probe->access.width, each->offset);
    profile_charge(&pattern->charge, &request, &probe->access, space, each->count);
  }
}

static __attribute__((noinline)) void trace(ProfileRun *run, const ProfileProbe *probe, guint warp,
                                            const SimtGangOperand *operand, guint32 lanes) {
  for (guint i = 0; i < probe->offsets->len; i++) {
    const ProfileOffset *each = &g_array_index(probe->offsets, ProfileOffset, i);
    ProfileRequest request = read_request(operand, lanes, probe->access.width, each->offset);
    for (guint repeat = 0; repeat < each->count; repeat++)
      profile_trace_add(run->trace, warp, &request, &probe->access);
  }
}

static void count_in_space(ProfileRun *run, guint32 number, guint warp, ProfileSpace space,
                           const SimtGangOperand *operand, guint32 lanes) {
  const ProfileProbe *probe = &run->probes[number];
  guint64 hash = hash_pattern(number, space, operand, lanes);
  Pattern *pattern = &run->patterns[(hash >> 40) % CACHED_PATTERNS];
  if (pattern->hash != hash)
    learn_pattern(pattern, probe, space, operand, lanes);
  pattern->hash = hash;
  add_charge(run, probe, space, &pattern->charge);
  if (run->trace && space == PROFILE_IN_GLOBAL)
    trace(run, probe, warp, operand, lanes);
}

static ProfileSpace space_of(const ProfileRun *run, guint64 address) {
  if (address - run->shared < CPU_SHARED_SPAN)
    return PROFILE_IN_SHARED;
  if (cpu_memory_is_scratch(run->target->memory, address))
    return PROFILE_IN_LOCAL;
  const GArray *constants = run->target->program->constants;
  for (guint i = 0; i < constants->len; i++)
    if (address - g_array_index(constants, ProfileRange, i).start <
        g_array_index(constants, ProfileRange, i).size)
      return PROFILE_IN_CONSTANT;
  return PROFILE_IN_GLOBAL;
}

// A generic address does not say where it is in a thread's local memory, so the lanes are taken to
// use the same offset.
static void count_requests(ProfileRun *run, guint32 number, guint warp,
                           const SimtGangOperand *operand, guint32 lanes) {
  static const SimtGangOperand same_offset = {0};
  guint32 by_space[PROFILE_SPACES] = {0};
  if (run->probes[number].access.space != PROFILE_IN_ANY)
    by_space[run->probes[number].access.space] = lanes;
  else
    SIMT_EACH_BIT (lane, lanes)
      by_space[space_of(run, simt_gang_value(operand, lane))] |= 1U << lane;
  for (ProfileSpace space = 0; space < PROFILE_IN_ANY; space++) {
    gboolean is_unplaced = space == PROFILE_IN_LOCAL && run->probes[number].access.space != space;
    if (by_space[space])
      count_in_space(run, number, warp, space, is_unplaced ? &same_offset : operand,
                     by_space[space]);
  }
}

static guint32 first_lanes(guint64 count) {
  return count >= SIMT_WARP_SIZE ? G_MAXUINT32 : (1U << count) - 1;
}

// The tile is cut into pieces of 8 rows. As in ldmatrix, a lane takes a whole row of a piece if it
// accesses 16 bytes. Otherwise four lanes share a row.
static void count_tile(ProfileRun *run, guint32 number, guint warp, guint64 start, guint64 stride) {
  const ProfileAccess *access = &run->probes[number].access;
  guint across = access->width == PROFILE_ROW_BYTES ? 1 : SIMT_WARP_SIZE / PIECE_ROWS;
  guint total = access->rows * access->row_bytes / access->width;
  for (guint first = 0; first < total; first += SIMT_WARP_SIZE) {
    SimtGangOperand operand = {0};
    for (guint lane = 0; lane < SIMT_WARP_SIZE; lane++) {
      guint row = (first + lane) / across;
      operand.values[lane] = start + row % access->rows * stride +
                             (guint64)(row / access->rows * across + lane % across) * access->width;
    }
    count_requests(run, number, warp, &operand, first_lanes(total - first));
  }
}

static __attribute__((noinline)) void count_other_form(ProfileRun *run, guint32 number,
                                                       const SimtGang *gang) {
  const ProfileProbe *probe = &run->probes[number];
  const ProfileAccess *access = &probe->access;
  const SimtGangOperand *address = &gang->operands[0], *word = &gang->operands[1];
  guint warp = gang->first / SIMT_WARP_SIZE, first = __builtin_ctz(gang->lanes);
  guint32 lanes = gang->lanes;
  switch (access->form) {
  case PROFILE_TILE:
    count_tile(run, number, warp, simt_gang_value(address, first),
               simt_gang_value(word, first) * access->element_bits / 8);
    return;
  case PROFILE_OPTIONAL:
    SIMT_EACH_BIT (lane, gang->lanes)
      lanes &= ~((guint32)!simt_gang_value(word, lane) << lane);
    break;
  case PROFILE_MATRICES:
    lanes &= first_lanes(access->rows);
    break;
  default:
    break;
  }
  count_requests(run, number, warp, address, lanes);
}

static guint32 receive_gang(CpuWorker *worker, guint32 number, const SimtGang *gang) {
  ProfileRun *run = (ProfileRun *)worker->observer;
  const ProfileProbe *probe = &run->probes[number];
  if (!gang->lanes)
    return 0;
  if (number == PROFILE_ENTRY_PROBE)
    enter_block(run, simt_gang_value(&gang->operands[0], __builtin_ctz(gang->lanes)));
  if (probe->counts_runs)
    count_run(run, number, gang);
  if (probe->starts_bulk_copy)
    run->copy_line = probe->line;
  if (!probe->offsets)
    return 0;
  if (probe->access.form == PROFILE_BY_LANE && probe->access.space != PROFILE_IN_ANY)
    count_in_space(run, number, gang->first / SIMT_WARP_SIZE, probe->access.space,
                   &gang->operands[0], gang->lanes);
  else
    count_other_form(run, number, gang);
  return 0;
}

// On the exact engine the converged lanes call one after another, and the last counts for all.
static gboolean receive_thread(CpuWorker *worker, guint32 number, guint64 first, guint64 second) {
  SimtGang *gang = &((ProfileRun *)worker->observer)->gathered;
  const ExactThread *thread = worker->exact->current;
  gang->operands[0].values[thread->lane] = first;
  gang->operands[1].values[thread->lane] = second;
  if (!thread->warp->to_run) {
    gang->first = thread - worker->exact->threads - thread->lane;
    gang->lanes = thread->warp->group;
    receive_gang(worker, number, gang);
  }
  return FALSE;
}

// A bulk copy counts as requests of 16 bytes a lane. It passes through shared memory's banks once,
// and not through the L1 cache. A warpgroup product's reads are part of the tensor cores' work.
static gboolean receive_range(CpuWorker *worker, const CpuAsyncAccess *range) {
  enum { WHOLE_WARP_SHIFT = 5, REQUEST_BYTES = SIMT_WARP_SIZE * PROFILE_ROW_BYTES };
  ProfileRun *run = (ProfileRun *)worker->observer;
  if (range->kind == CPU_ASYNC_PRODUCT_READS_SHARED || range->size > CPU_SHARED_SPAN)
    return TRUE;
  gboolean writes = range->kind == CPU_ASYNC_WRITES_GLOBAL;
  gboolean is_global = writes || range->kind == CPU_ASYNC_READS_GLOBAL;
  ProfileSpace space = is_global ? PROFILE_IN_GLOBAL : PROFILE_IN_SHARED;
  ProfileProbe copy = {
      .access = {.use = writes ? PROFILE_WRITES : PROFILE_READS, .bypasses_l1 = TRUE},
      .line = run->copy_line};
  for (guint64 done = 0; done < range->size; done += REQUEST_BYTES) {
    guint64 start = range->address + done, size = MIN(range->size - done, REQUEST_BYTES);
    guint64 unit = is_global ? PROFILE_SECTOR_BYTES : PROFILE_LINE_BYTES;
    guint64 least = cpu_round_up(size, unit) / unit;
    guint64 cost = is_global ? cpu_round_up(start % unit + size, unit) / unit : least;
    double passes = is_global ? 0 : (double)cost;
    add_charge(run, &copy, space,
               &(ProfileCharge){{1, size, cost, least}, .l1 = passes, .half_rate_l1 = passes});
    if (!run->trace || !is_global)
      continue;
    SimtGangOperand rows = {
        .shift = WHOLE_WARP_SHIFT, .stride = PROFILE_ROW_BYTES, .values = {start}};
    ProfileRequest request =
        read_request(&rows, first_lanes(cpu_round_up(size, PROFILE_ROW_BYTES) / PROFILE_ROW_BYTES),
                     PROFILE_ROW_BYTES, 0);
    profile_trace_add(run->trace, range->thread / SIMT_WARP_SIZE, &request, &copy.access);
  }
  return TRUE;
}

static void ignore_landing(G_GNUC_UNUSED CpuWorker *owner, G_GNUC_UNUSED guint64 address,
                           G_GNUC_UNUSED guint64 size) {}

static void ignore_wait(G_GNUC_UNUSED CpuWorker *worker, G_GNUC_UNUSED guint thread,
                        G_GNUC_UNUSED gboolean is_for_products, G_GNUC_UNUSED guint32 group) {}

ExactObserver *profile_run_begin(ProfileRun *run, CpuWorker *worker, const SimtBlocks *blocks) {
  static const CpuAsyncObserver observer = {receive_range, ignore_landing, ignore_wait};
  worker->async_observer = &observer;
  run->shared = blocks->shared;
  return &run->observer;
}

void *profile_resolve(const char *name, G_GNUC_UNUSED void *data) {
  if (g_str_equal(name, SIMT_WIDE_GANG_CALL_NAME))
    return receive_gang;
  return g_str_has_prefix(name, LOWER_TOOL_WARP_PREFIX) ? (void *)receive_thread
                                                        : cpu_resolve_helper(name, NULL);
}
