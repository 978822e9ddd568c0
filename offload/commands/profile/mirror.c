#include "offload/commands/profile/mirror.h"

// A copy has the same place as its allocation in a piece of this size.
enum { ALIGNMENT = 256 };
enum { UPPER_HALF_BIT = 46 };

typedef struct {
  Allocation original;
  CUdeviceptr storage, address;
  gboolean is_reached;
} Copy;

struct Mirror {
  Session *session;
  Device *gpu, *cpu;
  Snapshot *snapshot;
  GHashTable *copies; // An allocation's id → its Copy.
  GArray *listed;     // The Allocations that the session knows.
  GQueue unfilled;
};

Mirror *mirror_new(Session *session, Device *cpu, Snapshot *snapshot) {
  Mirror mirror = {.session = session,
                   .gpu = session_device(session),
                   .cpu = cpu,
                   .snapshot = snapshot,
                   .copies = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                   .listed = allocations_list(session)};
  return g_memdup2(&mirror, sizeof mirror);
}

void mirror_free(Mirror *mirror) {
  g_queue_clear(&mirror->unfilled);
  g_array_unref(mirror->listed);
  g_hash_table_unref(mirror->copies);
  g_free(mirror);
}

static gboolean free_if_gone(G_GNUC_UNUSED void *id, void *value, void *data) {
  const Mirror *mirror = data;
  Copy *copy = value;
  copy->is_reached = FALSE;
  if (allocations_still_has(mirror->gpu, &copy->original))
    return FALSE;
  device_driver(mirror->cpu)->cuMemFree_v2(copy->storage);
  return TRUE;
}

void mirror_begin(Mirror *mirror) {
  g_queue_clear(&mirror->unfilled);
  g_hash_table_foreach_remove(mirror->copies, free_if_gone, mirror);
  g_array_unref(mirror->listed);
  mirror->listed = allocations_list(mirror->session);
}

// An address just past the end of an allocation belongs to it, unless another starts there.
static const Allocation *find_listed(const Mirror *mirror, guint64 address) {
  const Allocation *all = (Allocation *)mirror->listed->data;
  guint low = 0, high = mirror->listed->len;
  if (!high || address - all->address > all[high - 1].address + all[high - 1].size - all->address)
    return NULL;
  while (high - low > 1) {
    guint middle = (low + high) / 2;
    *(all[middle].address <= address ? &low : &high) = middle;
  }
  return address - all[low].address <= all[low].size ? &all[low] : NULL;
}

static Copy *add_copy(Mirror *mirror, const Allocation *original, GError **error) {
  CUdeviceptr storage = 0;
  guint64 offset = original->address % ALIGNMENT;
  if (!device_check(device_driver(mirror->cpu)->cuMemAlloc_v2(&storage, offset + original->size),
                    "make room for a copy of the GPU's memory", error))
    return NULL;
  Copy *copy = g_new(Copy, 1);
  *copy = (Copy){.original = *original, .storage = storage, .address = storage + offset};
  g_hash_table_insert(mirror->copies, &copy->original.id, copy);
  return copy;
}

static gboolean reach(Mirror *mirror, const Allocation *original, guint64 *word, GError **error) {
  Copy *copy = g_hash_table_lookup(mirror->copies, &original->id);
  if (!copy && !(copy = add_copy(mirror, original, error)))
    return FALSE;
  if (!copy->is_reached)
    g_queue_push_tail(&mirror->unfilled, copy);
  copy->is_reached = TRUE;
  *word += copy->address - original->address;
  return TRUE;
}

gboolean mirror_translate(Mirror *mirror, guint64 *word, GError **error) {
  Allocation found;
  if (!allocations_find(mirror->gpu, *word, &found) &&
      !allocations_find(mirror->gpu, *word - 1, &found))
    return TRUE;
  const Allocation *listed = find_listed(mirror, found.address);
  if (mirror->snapshot && (!listed || listed->id != found.id) &&
      !snapshot_add(mirror->snapshot, &found, error))
    return FALSE;
  return reach(mirror, &found, word, error);
}

// Asking the driver about each word would be too slow. It is asked about those that could be in the
// upper half of the address space, where Linux maps most memory.
static gboolean fill_copy(Mirror *mirror, const Copy *copy, GError **error) {
  guint64 size = copy->original.size;
  char *bytes = device_host_pointer(mirror->cpu, copy->address, size);
  if (!allocations_read(mirror->gpu, &copy->original, bytes, error))
    return FALSE;
  for (guint64 at = -copy->address % sizeof at; at + sizeof at <= size; at += sizeof at) {
    guint64 *word = (guint64 *)(bytes + at);
    const Allocation *target = find_listed(mirror, *word);
    if (target ? !reach(mirror, target, word, error)
               : *word >> UPPER_HALF_BIT == 1 && !mirror_translate(mirror, word, error))
      return FALSE;
  }
  return TRUE;
}

gboolean mirror_fill(Mirror *mirror, GError **error) {
  while (mirror->unfilled.length)
    if (!fill_copy(mirror, g_queue_pop_head(&mirror->unfilled), error))
      return FALSE;
  return TRUE;
}
