// Implements a vector clock as a persistent Patricia tree with reference-counted nodes.
#include "device/tools/check/clock.h"

struct CheckClock {
  gatomicrefcount references;
  guint64 prefix; // A leaf's key, or the bits above `bit` that all keys in the subtree share.
  guint64 bit;    // The highest bit in which the subtree's keys differ, or 0 for a leaf.
  union {
    guint64 time;
    CheckClock *sides[2];
  };
};

static CheckClock *retain(CheckClock *clock) {
  if (clock)
    g_atomic_ref_count_inc(&clock->references);
  return clock;
}

static void release(CheckClock *clock) {
  if (!clock || !g_atomic_ref_count_dec(&clock->references))
    return;
  if (clock->bit) {
    release(clock->sides[0]);
    release(clock->sides[1]);
  }
  g_free(clock);
}

void check_clock_clear(CheckClock **clock) { release(g_steal_pointer(clock)); }

static CheckClock *node_new(CheckClock node) {
  g_atomic_ref_count_init(&node.references);
  return g_memdup2(&node, sizeof node);
}

static guint64 above(guint64 key, guint64 bit) { return key & -(bit << 1); }

guint64 check_clock_get(const CheckClock *clock, guint64 key) {
  while (clock && clock->bit)
    clock = clock->sides[(key & clock->bit) != 0];
  return clock && clock->prefix == key ? clock->time : 0;
}

// Returns a branch with the prefix and bit of `model` and with these children, whose references it
// takes over. Reuses `model` or `alternative` if either already has those children.
static CheckClock *branch(CheckClock *model, CheckClock *alternative, CheckClock *sides[2]) {
  CheckClock *candidates[] = {model, alternative};
  for (gsize i = 0; i < G_N_ELEMENTS(candidates); i++) {
    if (candidates[i]->sides[0] == sides[0] && candidates[i]->sides[1] == sides[1]) {
      release(sides[0]);
      release(sides[1]);
      return retain(candidates[i]);
    }
  }
  return node_new(
      (CheckClock){.prefix = model->prefix, .bit = model->bit, .sides = {sides[0], sides[1]}});
}

static gboolean holds(const CheckClock *outer, const CheckClock *inner) {
  return outer->bit > inner->bit && above(inner->prefix, outer->bit) == outer->prefix;
}

// Where the two clocks have equal subtrees, the result uses those of the second, so clocks that are
// joined repeatedly come to share their nodes.
static CheckClock *join(CheckClock *first, CheckClock *second) {
  if (!first || !second || first == second)
    return retain(second ? second : first);
  if (first->bit == second->bit && first->prefix == second->prefix) {
    if (!first->bit)
      return retain(first->time > second->time ? first : second);
    return branch(second, first,
                  (CheckClock *[]){join(first->sides[0], second->sides[0]),
                                   join(first->sides[1], second->sides[1])});
  }
  CheckClock *sides[2];
  if (holds(first, second) || holds(second, first)) {
    CheckClock *outer = holds(first, second) ? first : second;
    int side = ((outer == first ? second : first)->prefix & outer->bit) != 0;
    sides[side] =
        outer == first ? join(first->sides[side], second) : join(first, second->sides[side]);
    sides[!side] = retain(outer->sides[!side]);
    return branch(outer, outer, sides);
  }
  guint64 bit = (guint64)1 << (g_bit_storage(first->prefix ^ second->prefix) - 1);
  int side = (first->prefix & bit) != 0;
  sides[side] = retain(first);
  sides[!side] = retain(second);
  return node_new(
      (CheckClock){.prefix = above(first->prefix, bit), .bit = bit, .sides = {sides[0], sides[1]}});
}

void check_clock_join(CheckClock **clock, CheckClock *other) {
  if (!other || other == *clock)
    return;
  CheckClock *joined = join(*clock, other);
  release(*clock);
  *clock = joined;
}

void check_clock_raise(CheckClock **clock, guint64 key, guint64 time) {
  if (check_clock_get(*clock, key) >= time)
    return;
  CheckClock *leaf = node_new((CheckClock){.prefix = key, .time = time});
  check_clock_join(clock, leaf);
  release(leaf);
}
