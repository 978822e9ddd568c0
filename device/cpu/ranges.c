// Keeps each free range in two trees. One is ordered by start, to find a range's neighbours, and
// the other by size, to find the best fit.
#include "device/cpu/ranges.h"

typedef struct {
  guint64 start, size;
} Range;

struct CpuRanges {
  GTree *by_start, *by_size;
};

int cpu_compare_addresses(const void *left, const void *right, G_GNUC_UNUSED void *unused) {
  guint64 first = *(const guint64 *)left, second = *(const guint64 *)right;
  return (first > second) - (first < second);
}

static int compare_sizes(const void *left, const void *right) {
  int order = cpu_compare_addresses(&((Range *)left)->size, &((Range *)right)->size, NULL);
  return order ? order : cpu_compare_addresses(left, right, NULL);
}

void *cpu_tree_floor(GTree *tree, const void *key) {
  GTreeNode *above = g_tree_upper_bound(tree, key);
  GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(tree);
  return node ? g_tree_node_value(node) : NULL;
}

CpuRanges *cpu_ranges_new(void) {
  CpuRanges *ranges = g_new(CpuRanges, 1);
  ranges->by_start = g_tree_new_full(cpu_compare_addresses, NULL, g_free, NULL);
  ranges->by_size = g_tree_new(compare_sizes);
  return ranges;
}

void cpu_ranges_free(CpuRanges *ranges) {
  g_tree_unref(ranges->by_size);
  g_tree_unref(ranges->by_start);
  g_free(ranges);
}

static void insert(CpuRanges *ranges, guint64 start, guint64 size) {
  Range *range = g_memdup2(&(Range){.start = start, .size = size}, sizeof *range);
  g_tree_insert(ranges->by_start, range, range);
  g_tree_insert(ranges->by_size, range, range);
}

static Range extract(CpuRanges *ranges, const Range *range) {
  Range copy = *range;
  g_tree_remove(ranges->by_size, &copy);
  g_tree_remove(ranges->by_start, &copy);
  return copy;
}

void cpu_ranges_give(CpuRanges *ranges, guint64 start, guint64 size) {
  guint64 end = start + size;
  Range *after = g_tree_lookup(ranges->by_start, &end);
  if (after)
    end += extract(ranges, after).size;
  Range *before = cpu_tree_floor(ranges->by_start, &start);
  if (before && before->start + before->size == start)
    start = extract(ranges, before).start;
  insert(ranges, start, end - start);
}

guint64 cpu_ranges_take(CpuRanges *ranges, guint64 size) {
  GTreeNode *fit = g_tree_lower_bound(ranges->by_size, &(Range){.start = 0, .size = size});
  if (!fit)
    return 0;
  Range range = extract(ranges, g_tree_node_value(fit));
  if (range.size > size)
    insert(ranges, range.start + size, range.size - size);
  return range.start;
}
