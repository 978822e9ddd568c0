// The cooperative groups that lie inside one warp, and thread_group, to which they and the block
// convert. A group is a mask of lanes; a thread's rank is the number of members below its lane.
#pragma once
#include <type_traits>

namespace cooperative_groups {
namespace __details {
__TANDEM_DEVICE unsigned block_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__TANDEM_DEVICE unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__TANDEM_DEVICE unsigned lane() { return block_rank() % 32; }
__TANDEM_DEVICE unsigned low_bits(unsigned __count) { return (1ull << __count) - 1; }
__TANDEM_DEVICE unsigned tile_mask(unsigned __size) {
  return low_bits(__size) << (lane() & -__size);
}

// Returns the lanes of the mask whose rank is at least __rank.
__TANDEM_DEVICE unsigned from_rank(unsigned __mask, unsigned __rank) {
  for (; __rank && __mask; __rank--)
    __mask &= __mask - 1;
  return __mask;
}

// Shuffles a value of any size, one 32-bit word at a time.
template <class T, class Move> __TANDEM_DEVICE T move_words(T __value, Move __move) {
  unsigned __words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(__words, &__value, sizeof(T));
  for (unsigned &__word : __words)
    __word = __move(__word);
  __builtin_memcpy((void *)&__value, __words, sizeof(T));
  return __value;
}

// Votes and matches. Group::__by_rank turns a mask of lanes into a mask of ranks.
template <class Group> class votes {
  __TANDEM_DEVICE unsigned __lanes() const { return static_cast<const Group *>(this)->__members(); }
  __TANDEM_DEVICE unsigned __ranks(unsigned __mask) const {
    return static_cast<const Group *>(this)->__by_rank(__mask);
  }

public:
  __TANDEM_DEVICE int any(int __predicate) const { return __any_sync(__lanes(), __predicate); }
  __TANDEM_DEVICE int all(int __predicate) const { return __all_sync(__lanes(), __predicate); }
  __TANDEM_DEVICE unsigned ballot(int __predicate) const {
    return __ranks(__ballot_sync(__lanes(), __predicate));
  }
  template <class T> __TANDEM_DEVICE unsigned match_any(T __value) const {
    return __ranks(__match_any_sync(__lanes(), __value));
  }
  template <class T> __TANDEM_DEVICE unsigned match_all(T __value, int &__same) const {
    return __ranks(__match_all_sync(__lanes(), __value, &__same));
  }
};
} // namespace __details

class thread_group {
protected:
  enum : unsigned { __whole_block = 0 };
  unsigned __mask;

public:
  explicit __TANDEM_DEVICE thread_group(unsigned __lanes) : __mask(__lanes) {}
  __TANDEM_DEVICE unsigned __members() const { return __mask; }
  __TANDEM_DEVICE unsigned long long num_threads() const {
    return __mask ? __popc(__mask) : __details::block_size();
  }
  __TANDEM_DEVICE unsigned long long size() const { return num_threads(); }
  __TANDEM_DEVICE unsigned long long thread_rank() const {
    return __mask ? __popc(__mask & __details::low_bits(__details::lane()))
                  : __details::block_rank();
  }
  __TANDEM_DEVICE void sync() const { __mask ? __syncwarp(__mask) : __syncthreads(); }
};

// A group that results from partitioning a parent group.
class __subgroup : public thread_group {
  unsigned __index, __count;

public:
  __TANDEM_DEVICE __subgroup(unsigned __lanes, unsigned __rank = 0, unsigned __parts = 1)
      : thread_group(__lanes), __index(__rank), __count(__parts) {}
  __TANDEM_DEVICE unsigned meta_group_rank() const { return __index; }
  __TANDEM_DEVICE unsigned meta_group_size() const { return __count; }
  __TANDEM_DEVICE void sync() const { __syncwarp(__mask); }
};

class coalesced_group : public __subgroup, public __details::votes<coalesced_group> {
public:
  using __subgroup::__subgroup;
  __TANDEM_DEVICE unsigned num_threads() const { return __popc(__mask); }
  __TANDEM_DEVICE unsigned size() const { return num_threads(); }
  __TANDEM_DEVICE unsigned thread_rank() const {
    return __popc(__mask & __details::low_bits(__details::lane()));
  }
  __TANDEM_DEVICE unsigned __by_rank(unsigned __lanes) const {
    unsigned __ranks = 0;
    for (unsigned __rest = __mask, __bit = 1; __rest; __rest &= __rest - 1, __bit <<= 1)
      __ranks |= __lanes & __rest & -__rest ? __bit : 0;
    return __ranks;
  }

  // A rank outside the group gives the caller's own value.
  template <class T> __TANDEM_DEVICE T shfl(T __value, unsigned __rank) const {
    unsigned __rest = __details::from_rank(__mask, __rank);
    int __lane = __rest ? __ffs(__rest) - 1 : __details::lane();
    return __details::move_words(
        __value, [&](unsigned __word) { return __shfl_sync(__mask, __word, __lane); });
  }
  template <class T> __TANDEM_DEVICE T shfl_up(T __value, unsigned __delta) const {
    return shfl(__value, thread_rank() - __delta);
  }
  template <class T> __TANDEM_DEVICE T shfl_down(T __value, unsigned __delta) const {
    return shfl(__value, thread_rank() + __delta);
  }
};
__TANDEM_DEVICE coalesced_group coalesced_threads() { return __activemask(); }

template <unsigned Size, class Parent = void> class thread_block_tile;

template <unsigned Size>
class thread_block_tile<Size, void> : public __subgroup,
                                      public __details::votes<thread_block_tile<Size>> {
  static_assert(Size && (Size & (Size - 1)) == 0, "a tile's size must be a power of two");
  static_assert(Size <= 32, "a tile of more than 32 threads needs NVIDIA's CUDA toolkit");

public:
  __TANDEM_DEVICE thread_block_tile(unsigned __rank, unsigned __parts)
      : __subgroup(__details::tile_mask(Size), __rank, __parts) {}
  static __host__ __device__ constexpr unsigned num_threads() { return Size; }
  static __host__ __device__ constexpr unsigned size() { return Size; }
  static __TANDEM_DEVICE unsigned thread_rank() { return __details::block_rank() % Size; }
  // The mask is computed instead of read from the object, so that the mask of a whole warp stays a
  // compile-time constant even when the tile is passed to a function.
  static __TANDEM_DEVICE unsigned __members() { return __details::tile_mask(Size); }
  static __TANDEM_DEVICE unsigned __by_rank(unsigned __lanes) {
    return (__lanes & __members()) >> (__details::lane() & -Size);
  }
  static __TANDEM_DEVICE void sync() { __syncwarp(__members()); }

#define __TANDEM_SHUFFLE(name, Lane)                                                               \
  template <class T> __TANDEM_DEVICE T name(T __value, Lane __lane) const {                        \
    return __details::move_words(__value, [&](unsigned __word) {                                   \
      return __##name##_sync(__members(), __word, __lane, Size);                                   \
    });                                                                                            \
  }
  __TANDEM_SHUFFLE(shfl, int)
  __TANDEM_SHUFFLE(shfl_up, unsigned)
  __TANDEM_SHUFFLE(shfl_down, unsigned)
  __TANDEM_SHUFFLE(shfl_xor, unsigned)
#undef __TANDEM_SHUFFLE
};

template <unsigned Size, class Parent> class thread_block_tile : public thread_block_tile<Size> {
public:
  using thread_block_tile<Size>::thread_block_tile;
};

// Partitions

template <unsigned Size, class Parent>
__TANDEM_DEVICE thread_block_tile<Size, Parent> tiled_partition(const Parent &__parent) {
  return {(unsigned)__parent.thread_rank() / Size, ((unsigned)__parent.size() + Size - 1) / Size};
}
__TANDEM_DEVICE thread_block_tile<1> this_thread() {
  return {__details::block_rank(), __details::block_size()};
}

__TANDEM_DEVICE coalesced_group tiled_partition(const thread_group &__parent, unsigned __size) {
  if (__size == 0 || __size > 32 || __size & (__size - 1))
    __trap();
  unsigned __rank = __parent.thread_rank() / __size, __members = __parent.__members();
  if (__members) {
    __members = __details::from_rank(__members, __rank * __size);
    __members ^= __details::from_rank(__members, __size);
  } else {
    unsigned __left = __details::block_size() - __details::block_rank() / 32 * 32;
    __members = __details::tile_mask(__size) & __details::low_bits(min(__left, 32u));
  }
  return {__members, __rank, ((unsigned)__parent.size() + __size - 1) / __size};
}

template <class Parent>
__TANDEM_DEVICE coalesced_group binary_partition(const Parent &__parent, bool __side) {
  unsigned __members = __parent.__members(), __set = __ballot_sync(__members, __side) & __members;
  if (__set == 0 || __set == __members)
    return __members;
  return {__side ? __set : __members ^ __set, __side, 2};
}

template <class Parent, class Label>
__TANDEM_DEVICE coalesced_group labeled_partition(const Parent &__parent, Label __label) {
  unsigned __same = __match_any_sync(__parent.__members(), (unsigned long long)__label);
  unsigned __leader = __ffs(__same) - 1;
  unsigned __leaders =
      __ballot_sync(__parent.__members(), __details::lane() == __leader) & __parent.__members();
  return {__same, (unsigned)__popc(__leaders & __details::low_bits(__leader)),
          (unsigned)__popc(__leaders)};
}

} // namespace cooperative_groups
