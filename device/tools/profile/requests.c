// Counts what a warp does, by the rules of the CUDA programming guide. The lanes that run together
// make each call one after another, and the last of them counts for all.
#include "device/tools/profile/private.h"

enum { SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4, WIDEST_ACCESS = 16 };
// A misaligned access may reach into one more.
enum { MOST_UNITS = SIMT_WARP_SIZE * (WIDEST_ACCESS / BANK_BYTES + 1) };

// Returns the group once its last lane has come, and else 0.
static guint32 bring(CpuWorker *worker, guint64 value, guint64 size) {
  ProfileRun *run = (ProfileRun *)worker->observer;
  const ExactThread *thread = worker->exact->current;
  run->values[thread->lane] = value;
  run->sizes[thread->lane] = size;
  return thread->warp->to_run ? 0 : thread->warp->group;
}

// Lists the different units of memory that the lanes touch, in order, and returns their number.
static guint list_units(const guint64 *addresses, guint32 lanes, guint width, guint unit_bytes,
                        guint64 units[MOST_UNITS]) {
  guint count = 0;
  EXACT_EACH_BIT (lane, lanes) {
    guint64 last = (addresses[lane] + width - 1) / unit_bytes;
    for (guint64 unit = addresses[lane] / unit_bytes; unit <= last; unit++) {
      guint place = count;
      while (place && units[place - 1] > unit)
        place--;
      if (place && units[place - 1] == unit)
        continue;
      memmove(&units[place + 1], &units[place], (count++ - place) * sizeof *units);
      units[place] = unit;
    }
  }
  return count;
}

static void count_global(ProfileTraffic *traffic, const guint64 *addresses, guint32 lanes,
                         guint width) {
  guint64 units[MOST_UNITS];
  traffic->cost += list_units(addresses, lanes, width, SECTOR_BYTES, units);
  guint bytes = list_units(addresses, lanes, 1, width, units) * width;
  traffic->least_cost += cpu_round_up(bytes, SECTOR_BYTES) / SECTOR_BYTES;
}

// A bank gives one word in a pass, to as many lanes as want it. Accesses of 8 bytes are served half
// a warp at a time, and those of 16 a quarter.
static void count_shared(ProfileTraffic *traffic, const guint64 *addresses, guint32 lanes,
                         guint width) {
  guint part = SIMT_WARP_SIZE / MAX(width / BANK_BYTES, 1);
  for (guint first = 0; first < SIMT_WARP_SIZE; first += part) {
    guint64 words[MOST_UNITS];
    guint8 by_bank[BANKS] = {0}, passes = 0;
    guint32 mask = (((guint64)1 << part) - 1) << first;
    for (guint i = list_units(addresses, lanes & mask, width, BANK_BYTES, words); i-- > 0;)
      passes += ++by_bank[words[i] % BANKS] > passes;
    traffic->cost += passes;
    traffic->least_cost += passes != 0;
  }
}

static void count(ProfileRun *run, guint32 site, ProfileTrafficKind kind, guint32 lanes,
                  guint width) {
  ProfileTraffic *traffic = &run->counts[site].traffic[kind];
  while (lanes) {
    traffic->requests++;
    traffic->bytes += (guint64)__builtin_popcount(lanes) * width;
    (kind == PROFILE_SHARED ? count_shared : count_global)(traffic, run->values, lanes, width);
    EXACT_EACH_BIT (lane, lanes) {
      run->values[lane] += width;
      if ((run->sizes[lane] -= MIN(run->sizes[lane], width)) == 0)
        lanes &= ~(1U << lane);
    }
  }
}

void cpu_tool_warp_access(CpuWorker *worker, guint32 site, guint32 kind, guint64 address,
                          guint64 size, guint32 width) {
  ProfileRun *run = (ProfileRun *)worker->observer;
  guint32 shared = 0, global = 0;
  // A size that no allocation has is about to fault.
  EXACT_EACH_BIT (lane, bring(worker, address,
                              size <= cpu_memory_largest(worker->resources.memory) ? size : 0)) {
    if (!run->sizes[lane])
      continue;
    if (run->values[lane] - run->shared < CPU_SHARED_SPAN)
      shared |= 1U << lane;
    else if (!cpu_memory_is_scratch(worker->resources.memory, run->values[lane]))
      global |= 1U << lane;
  }
  count(run, site, PROFILE_SHARED, shared, width);
  count(run, site, kind, global, width);
}

void cpu_tool_warp_branch(CpuWorker *worker, guint32 site, guint32 way) {
  ProfileRun *run = (ProfileRun *)worker->observer;
  guint32 lanes = bring(worker, way, 0);
  gboolean diverges = FALSE;
  EXACT_EACH_BIT (lane, lanes)
    diverges |= run->values[lane] != way;
  run->counts[site].branches += lanes != 0;
  run->counts[site].divergent_branches += diverges;
}

void cpu_tool_warp_iteration(G_GNUC_UNUSED CpuWorker *worker, G_GNUC_UNUSED guint32 unused) {}

void cpu_tool_operations(CpuWorker *worker, guint32 site, guint32 count) {
  ((ProfileRun *)worker->observer)->counts[site].operations += count;
}
