// The properties of a launch that the wide engine specialises a kernel for.
#pragma once
#include <glib.h>

// What a piece of code is specific to. It has no padding, so its bytes can be a key.
typedef struct {
  guint32 block_size[3];
  // Whether a valid index or thread number may come near 2^31. Where none can, consecutive 32-bit
  // indices are known to mean consecutive addresses.
  gboolean is_large;
} WideVariant;

// largest_allocation is the size of the largest piece of memory that kernels can reach.
WideVariant wide_variant(const guint32 grid_size[3], const guint32 block_size[3],
                         gsize largest_allocation);
