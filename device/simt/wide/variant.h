// The properties of a launch that the wide engine specialises a kernel for.
#pragma once
#include <glib.h>

// The struct has no padding, so its bytes can be used as a hash key.
typedef struct {
  guint32 block_size[3];
  // Whether a valid index or thread number may come near 2^31. If none can, consecutive 32-bit
  // indices are known to give consecutive addresses.
  gboolean is_large;
} WideVariant;

// largest_allocation is the size of the largest allocation that kernels can reach.
WideVariant wide_variant(const guint32 grid_size[3], const guint32 block_size[3],
                         gsize largest_allocation);
