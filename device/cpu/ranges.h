// A set of free address ranges, with best-fit allocation. The set keeps its records in host memory,
// where no kernel can damage them. It is not thread-safe.
#pragma once
#include <glib.h>

typedef struct CpuRanges CpuRanges;

CpuRanges *cpu_ranges_new(void);
void cpu_ranges_free(CpuRanges *ranges);
// Adds a range that is not in the set, joining it to its neighbours.
void cpu_ranges_give(CpuRanges *ranges, guint64 start, guint64 size);
// Removes a range of this size from the set and returns its start, or 0 if none is large enough.
// The start has any alignment that all the starts and sizes so far have had.
guint64 cpu_ranges_take(CpuRanges *ranges, guint64 size);

// The value of the last node whose key is less than or equal to `key`, or NULL.
void *cpu_tree_floor(GTree *tree, const void *key);
// Orders keys that point to a guint64.
int cpu_compare_addresses(const void *left, const void *right, void *unused);
