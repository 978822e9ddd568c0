// Finds the accesses to shared memory that ptxas joins into wider ones. It can do so where it knows
// the low bits of their addresses, which this file works out as ptxas does. Each variable is taken
// to be aligned for the widest access.
#include "device/tools/profile/private.h"

enum { WIDEST_BITS = 4, WIDEST = 1 << WIDEST_BITS };

static ProfileLowBits low_bits(guint count, guint64 value) {
  count = MIN(count, WIDEST_BITS);
  return (ProfileLowBits){.is_set = TRUE, .count = count, .value = value & ((1U << count) - 1)};
}

static guint zeros_of(ProfileLowBits bits) {
  return bits.value ? (guint)__builtin_ctz(bits.value) : bits.count;
}

static ProfileLowBits bits_of(const ProfileFlow *flow, const PtxOperand *operand) {
  const ProfileRegister *source = profile_register_of(flow, operand);
  if (source)
    return source->low_bits;
  gboolean is_variable = operand->kind == PTX_NAME && operand->name[0] != '%';
  return low_bits(is_variable || operand->kind == PTX_INTEGER ? WIDEST_BITS : 0, operand->value);
}

static ProfileLowBits add(ProfileLowBits first, ProfileLowBits second) {
  return low_bits(MIN(first.count, second.count), first.value + second.value);
}

static ProfileLowBits multiply(ProfileLowBits first, ProfileLowBits second) {
  return low_bits(MIN(first.count + zeros_of(second), second.count + zeros_of(first)),
                  (guint64)first.value * second.value);
}

// What is known of a value that may be either.
static ProfileLowBits either(ProfileLowBits first, ProfileLowBits second) {
  if (!first.is_set || !second.is_set)
    return first.is_set ? first : second;
  return low_bits(zeros_of(low_bits(MIN(first.count, second.count), first.value ^ second.value)),
                  first.value);
}

// The result is not set while an operand is not.
static ProfileLowBits evaluate(const ProfileFlow *flow, const ProfileStep *step) {
  const PtxStatement *statement = step->statement;
  ProfileLowBits in[3] = {0};
  if (step->writes->len > 1 || profile_has(statement, "hi|f16|f32|f64|sat") ||
      !profile_is(statement, "mov|cvt|cvta|add|sub|mul|mad|shl|and|or|xor|selp"))
    return low_bits(0, 0);
  for (guint i = 1; i < statement->operands->len && i <= G_N_ELEMENTS(in); i++)
    if (!(in[i - 1] = bits_of(flow, statement->operands->pdata[i])).is_set)
      return in[i - 1];
  guint common = MIN(in[0].count, in[1].count);
  const PtxOperand *last = statement->operands->pdata[statement->operands->len - 1];
  if (profile_is(statement, "add"))
    return add(in[0], in[1]);
  if (profile_is(statement, "sub"))
    return low_bits(common, in[0].value - in[1].value);
  if (profile_is(statement, "mul"))
    return multiply(in[0], in[1]);
  if (profile_is(statement, "mad"))
    return add(multiply(in[0], in[1]), in[2]);
  if (profile_is(statement, "shl"))
    return last->kind == PTX_INTEGER
               ? multiply(in[0], low_bits(WIDEST_BITS, 1U << MIN(last->value, WIDEST_BITS)))
               : low_bits(zeros_of(in[0]), 0);
  if (profile_is(statement, "and"))
    return low_bits(MAX(common, MAX(zeros_of(in[0]), zeros_of(in[1]))), in[0].value & in[1].value);
  if (profile_is(statement, "or"))
    return low_bits(common, in[0].value | in[1].value);
  if (profile_is(statement, "xor"))
    return low_bits(common, in[0].value ^ in[1].value);
  return profile_is(statement, "selp") ? either(in[0], in[1]) : in[0];
}

static void find_low_bits(const ProfileFlow *flow) {
  for (gboolean has_changed = TRUE; has_changed;) {
    has_changed = FALSE;
    for (guint index = 0; index < flow->steps->len; index++) {
      const ProfileStep *step = profile_step_at(flow, index);
      for (guint i = 0; i < step->writes->len; i++) {
        ProfileLowBits *known = &((ProfileRegister *)step->writes->pdata[i])->low_bits;
        ProfileLowBits now = either(*known, evaluate(flow, step));
        has_changed |= now.is_set != known->is_set || now.count != known->count;
        *known = now;
      }
    }
  }
}

// An access that has not been joined to another yet.
typedef struct {
  ProfileStep *step;
  const PtxOperand *base;
  guint version;
  gint64 offset;
  guint width;
  ProfileLowBits bits; // Of the address.
} Candidate;

static gboolean is_within(const Candidate *other, const Candidate *first, gint64 start,
                          guint size) {
  return other->step && other->version == first->version && other->offset >= start &&
         other->offset + other->width <= start + size &&
         g_strcmp0(other->base->name, first->base->name) == 0;
}

// Joins the accesses in the aligned piece of this size around the first. A load may also read a
// word that it does not need.
static gboolean join(Candidate *first, const Candidate *end, guint size, gboolean is_load) {
  if (1U << first->bits.count < size || first->width >= size)
    return FALSE;
  gint64 start = first->offset - first->bits.value % size;
  guint bytes = 0;
  for (const Candidate *other = first; other < end; other++)
    if (is_within(other, first, start, size))
      bytes |= ((1U << other->width) - 1) << (other->offset - start);
  if ((guint)__builtin_popcount(bytes) + (is_load && size == WIDEST ? PROFILE_WORD_BYTES : 0) <
      size)
    return FALSE;
  for (Candidate *other = first + 1; other < end; other++)
    if (is_within(other, first, start, size))
      ((ProfileStep *)g_steal_pointer(&other->step))->is_absorbed = TRUE;
  first->step->joined_width = size;
  first->step->joined_offset = start - first->offset;
  return TRUE;
}

static void join_all(GArray *candidates, gboolean is_load) {
  for (guint i = 0; i < candidates->len; i++) {
    Candidate *first = &g_array_index(candidates, Candidate, i);
    const Candidate *end = first + (candidates->len - i);
    if (first->step && !join(first, end, WIDEST, is_load))
      join(first, end, WIDEST / 2, is_load);
  }
  g_array_set_size(candidates, 0);
}

static void add_candidate(const ProfileFlow *flow, GArray *candidates, ProfileStep *step,
                          const ProfileOperand *operand) {
  const ProfileRegister *base = profile_register_of(flow, operand->address);
  Candidate candidate = {.step = step,
                         .base = operand->address->parts->pdata[0],
                         .version = base ? base->version : 0,
                         .offset = (gint64)operand->address->value,
                         .width = operand->access.width};
  candidate.bits = add(bits_of(flow, candidate.base), low_bits(WIDEST_BITS, candidate.offset));
  if (!step->statement->guard && !operand->access.bypasses_l1 && candidate.base->name &&
      candidate.width >= PROFILE_WORD_BYTES && candidate.bits.count > 2)
    g_array_append_val(candidates, candidate);
}

// Loads are not joined across a store, nor stores across a load.
void profile_join_accesses(const ProfileFlow *flow) {
  find_low_bits(flow);
  g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(Candidate));
  g_autoptr(GArray) stores = g_array_new(FALSE, FALSE, sizeof(Candidate));
  for (guint index = 0; index < flow->steps->len; index++) {
    ProfileStep *step = profile_step_at(flow, index);
    const PtxStatement *statement = step->statement;
    ProfileOperand accesses[2];
    gboolean is_shared = profile_accesses_of(statement, accesses) == 1 &&
                         accesses->access.space == PROFILE_IN_SHARED;
    gboolean is_fence = statement->kind == PTX_LABEL ||
                        profile_is(statement, "bra|brx|ret|call|bar|barrier|membar|fence|mbarrier");
    if (is_fence || (is_shared && accesses->access.use != PROFILE_READS))
      join_all(loads, TRUE);
    if (is_fence || (is_shared && accesses->access.use != PROFILE_WRITES))
      join_all(stores, FALSE);
    if (is_shared && profile_is(statement, "ld|st"))
      add_candidate(flow, profile_is(statement, "ld") ? loads : stores, step, accesses);
    for (guint i = 0; i < step->writes->len; i++)
      ((ProfileRegister *)step->writes->pdata[i])->version++;
  }
  join_all(loads, TRUE);
  join_all(stores, FALSE);
}
