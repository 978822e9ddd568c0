// The cost of one memory request of a warp. Sectors and bank conflicts follow the CUDA programming
// guide. The L1 cache has the same banks as shared memory, and looks up about four lines a cycle.
#include "device/tools/profile/private.h"

#include <math.h>

enum { BANKS = 32, PASS_BYTES = BANKS * PROFILE_WORD_BYTES, LINES_PER_CYCLE = 4 };
// A warp reads and then writes shared memory to update it.
enum { PASSES_PER_UPDATE = 2 };

// Lists the lanes' addresses in ascending order, and returns how many there are.
static guint sort_addresses(const ProfileRequest *request, guint64 sorted[SIMT_WARP_SIZE]) {
  guint count = 0;
  SIMT_EACH_BIT (lane, request->lanes) {
    guint place = count++;
    for (; place && sorted[place - 1] > request->addresses[lane]; place--)
      sorted[place] = sorted[place - 1];
    sorted[place] = request->addresses[lane];
  }
  return count;
}

// How many distinct blocks of memory the sorted addresses are in. The size is a power of two.
static guint count_distinct(const guint64 *sorted, guint count, guint64 size) {
  guint distinct = count > 0;
  for (guint i = 1; i < count; i++)
    distinct += (sorted[i] ^ sorted[i - 1]) >= size;
  return distinct;
}

// Whether each lane has the address of the lane whose number differs from its own by `bit`.
static gboolean has_pairs(const ProfileRequest *request, guint bit) {
  SIMT_EACH_BIT (lane, request->lanes)
    if (request->lanes >> (lane ^ bit) & 1 &&
        request->addresses[lane] != request->addresses[lane ^ bit])
      return FALSE;
  return TRUE;
}

typedef struct {
  guint passes, least;
} Passes;

// The most words that the lanes want from one bank. With `repeats`, each lane's counts.
static guint count_busiest_bank(const ProfileRequest *request, guint32 lanes, gboolean repeats) {
  guint32 counted[BANKS] = {0}; // The lanes whose words are in each bank's count.
  guint8 counts[BANKS] = {0}, most = 0;
  SIMT_EACH_BIT (lane, lanes) {
    guint64 word = request->addresses[lane] / PROFILE_WORD_BYTES;
    gboolean is_new = TRUE;
    SIMT_EACH_BIT (other, repeats ? 0 : counted[word % BANKS])
      is_new &= request->addresses[other] / PROFILE_WORD_BYTES != word;
    counted[word % BANKS] |= (guint32)is_new << lane;
    counts[word % BANKS] += is_new;
    most = MAX(most, counts[word % BANKS]);
  }
  return most;
}

static gboolean has_one_address(const ProfileRequest *request) {
  SIMT_EACH_BIT (lane, request->lanes)
    if (request->addresses[lane] != request->addresses[__builtin_ctz(request->lanes)])
      return FALSE;
  return TRUE;
}

// In one pass, a bank delivers one word to any number of lanes, but updates it for only one.
// Accesses of 8 bytes are served half a warp at a time, and accesses of 16 bytes a quarter of a
// warp at a time. Twice as many lanes are served if they load the same addresses in pairs.
static Passes count_passes(const ProfileRequest *request, const ProfileAccess *access) {
  guint width = MAX(request->width, PROFILE_WORD_BYTES), part = PASS_BYTES / width;
  if (part < SIMT_WARP_SIZE && access->use == PROFILE_READS && access->form == PROFILE_BY_LANE &&
      (has_pairs(request, 1) || has_pairs(request, 2)))
    part *= 2;
  Passes total = {0};
  for (guint first = 0; first < SIMT_WARP_SIZE; first += part) {
    guint passes = count_busiest_bank(request, request->lanes & (((guint64)1 << part) - 1) << first,
                                      access->use == PROFILE_UPDATES);
    total.passes += passes;
    total.least += passes != 0;
  }
  return total;
}

static guint count_atomic_operations(const guint64 *sorted, guint count) {
  guint total = 0, most = 0, repeats = 0;
  for (guint i = 0; i < count; i++) {
    most = i && (sorted[i] ^ sorted[i - 1]) < PROFILE_SECTOR_BYTES ? most : 0;
    repeats = i && sorted[i] == sorted[i - 1] ? repeats + 1 : 1;
    total += repeats > most;
    most = MAX(most, repeats);
  }
  return total;
}

// In each round one lane succeeds at each address, and the others add again.
static guint count_attempts(const ProfileRequest *request) {
  guint64 sorted[SIMT_WARP_SIZE];
  guint count = sort_addresses(request, sorted), total = 0, repeats = 0;
  for (guint i = 0; i < count; i++) {
    repeats = i && sorted[i] == sorted[i - 1] ? repeats + 1 : 1;
    total += repeats;
  }
  return total;
}

static ProfileCharge charge_shared(const ProfileRequest *request, const ProfileAccess *access) {
  ProfileAccess made = *access;
  if (access->use == PROFILE_UPDATES && access->is_combined && has_one_address(request))
    made.use = PROFILE_WRITES;
  Passes passes = count_passes(request, &made);
  double each = access->use == PROFILE_UPDATES ? PASSES_PER_UPDATE : 1;
  guint attempts = access->is_retried ? count_attempts(request) : 0;
  double l1 = each * passes.passes * fmax((double)attempts / __builtin_popcount(request->lanes), 1);
  return (ProfileCharge){.traffic = {.cost = passes.passes, .least_cost = passes.least},
                         .l1 = l1,
                         .l1_excess = l1 - each * passes.least,
                         .additions = attempts};
}

static ProfileCharge charge_global(const ProfileRequest *request, const ProfileAccess *access) {
  guint64 sorted[SIMT_WARP_SIZE];
  guint count = sort_addresses(request, sorted);
  guint bytes = count_distinct(sorted, count, request->width) * request->width;
  ProfileAccess made = {.use = MIN(access->use, PROFILE_WRITES), .form = access->form};
  Passes passes = count_passes(request, &made);
  double lines = count_distinct(sorted, count, PROFILE_LINE_BYTES);
  ProfileCharge charge = {
      .traffic = {.cost = count_distinct(sorted, count, PROFILE_SECTOR_BYTES),
                  .least_cost = cpu_round_up(bytes, PROFILE_SECTOR_BYTES) / PROFILE_SECTOR_BYTES},
      .l1 = fmax(passes.passes, (lines + LINES_PER_CYCLE - 1) / LINES_PER_CYCLE)};
  if (charge.traffic.cost > charge.traffic.least_cost)
    charge.l1_excess = charge.l1 - passes.least;
  if (access->use == PROFILE_UPDATES)
    charge.atomic = access->is_combined && has_one_address(request)
                        ? 1
                        : count_atomic_operations(sorted, count);
  return charge;
}

// Local memory is interleaved, so that lanes which use the same offset access consecutive
// addresses.
static ProfileCharge charge_local(const ProfileRequest *request, const ProfileAccess *access) {
  ProfileRequest interleaved = *request;
  guint64 unit = MAX(request->width, PROFILE_WORD_BYTES);
  interleaved.width = unit;
  SIMT_EACH_BIT (lane, request->lanes)
    interleaved.addresses[lane] = (request->addresses[lane] / unit * SIMT_WARP_SIZE + lane) * unit;
  return charge_global(&interleaved, access);
}

// Constant memory has a cache of its own, which serves one address at a time.
static ProfileCharge charge_constant(const ProfileRequest *request) {
  guint64 sorted[SIMT_WARP_SIZE];
  guint count = sort_addresses(request, sorted);
  return (ProfileCharge){.traffic = {.cost = count_distinct(sorted, count, 1), .least_cost = 1}};
}

void profile_charge(ProfileCharge *charge, const ProfileRequest *request,
                    const ProfileAccess *access, ProfileSpace space, guint count) {
  ProfileCharge one = space == PROFILE_IN_SHARED     ? charge_shared(request, access)
                      : space == PROFILE_IN_LOCAL    ? charge_local(request, access)
                      : space == PROFILE_IN_CONSTANT ? charge_constant(request)
                                                     : charge_global(request, access);
  charge->traffic.requests += count;
  charge->traffic.bytes += (guint64)count * __builtin_popcount(request->lanes) * request->width;
  charge->traffic.cost += count * one.traffic.cost;
  charge->traffic.least_cost += count * one.traffic.least_cost;
  charge->l1 += count * one.l1;
  charge->half_rate_l1 += one.l1 ? count * fmax(one.l1, 2) : 0;
  charge->l1_excess += count * one.l1_excess;
  charge->atomic += count * one.atomic;
  charge->additions += count * one.additions;
}
