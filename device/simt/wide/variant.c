// Chooses the variant of a kernel that a launch needs.
#include "device/simt/wide/variant.h"

WideVariant wide_variant(const guint32 grid_size[3], const guint32 block_size[3],
                         gsize largest_allocation) {
  return (WideVariant){.block_size = {block_size[0], block_size[1], block_size[2]},
                       .is_large = grid_size[0] > (1U << 30) / block_size[0] ||
                                   largest_allocation > (1U << 31) - (1U << 24)};
}
