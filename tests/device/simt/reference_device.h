// Runs CUDA kernels under an ordinary C++ compiler, as the oracle for the random kernels. It shares
// nothing with Tandem. Each thread is a coroutine that stops at STEP and at each collective, and a
// warp always goes on with its lanes that have stopped at the earliest line.
#pragma once
#include <algorithm>
#include <climits>
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <math.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static
using std::max;
using std::min;

struct dim3 {
  unsigned x = 1, y = 1, z = 1;
};
#define VECTORS(name, type)                                                                        \
  struct alignas(2 * sizeof(type)) name##2 { type x, y; };                                         \
  struct name##3 { type x, y, z; };                                                                \
  struct alignas(4 * sizeof(type)) name##4 { type x, y, z, w; };
VECTORS(uchar, unsigned char)
VECTORS(short, short)
VECTORS(int, int)
VECTORS(uint, unsigned)
inline dim3 blockIdx, blockDim, gridDim;

namespace reference {
enum {
  WARP = 32,
  MOST_THREADS = 256,
  STACK_BYTES = 64 << 10,
  AT_BARRIER = INT_MAX - 1,
  ENDED = INT_MAX
};

struct Thread {
  dim3 index;
  int line;
  unsigned offered; // Its operand for a collective.
  bool vote;        // At a barrier.
  bool is_started;
  jmp_buf place;
  char stack[STACK_BYTES];
};

inline Thread threads[MOST_THREADS], *current, *warp;
inline unsigned running; // The lanes of the warp that stopped at the same line as the current one.
inline int votes_for, votes_against;
inline jmp_buf scheduler;
inline void (*body)();

inline void stop_at(int line) {
  current->line = line;
  if (!_setjmp(current->place))
    _longjmp(scheduler, 1);
}

inline void run_blocks_forever() {
  for (;;) {
    body();
    stop_at(ENDED);
  }
}

inline void resume(Thread *thread) {
  current = thread;
  if (_setjmp(scheduler))
    return;
  if (thread->is_started)
    _longjmp(thread->place, 1);
  thread->is_started = true;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {thread->stack, 0, STACK_BYTES};
  makecontext(&context, run_blocks_forever, 0);
  setcontext(&context);
}

// Runs the warp until each lane has ended or is at a barrier.
inline void run_warp(int lanes) {
  for (;;) {
    int line = ENDED;
    for (int lane = 0; lane < lanes; lane++)
      line = min(line, warp[lane].line);
    if (line >= AT_BARRIER)
      return;
    running = 0;
    for (int lane = 0; lane < lanes; lane++)
      running |= unsigned(warp[lane].line == line) << lane;
    for (int lane = 0; lane < lanes; lane++)
      if (running >> lane & 1)
        resume(warp + lane);
  }
}

inline void run_block() {
  unsigned count = blockDim.x * blockDim.y * blockDim.z;
  for (unsigned i = 0; i < count; i++) {
    threads[i].index = {i % blockDim.x, i / blockDim.x % blockDim.y, i / blockDim.x / blockDim.y};
    threads[i].line = 0;
  }
  for (bool is_waiting = true; is_waiting;) {
    for (warp = threads; warp < threads + count; warp += WARP)
      run_warp(min(int(threads + count - warp), int(WARP)));
    votes_for = votes_against = 0;
    for (unsigned i = 0; i < count; i++)
      if (threads[i].line == AT_BARRIER) {
        threads[i].line = 0;
        (threads[i].vote ? votes_for : votes_against)++;
      }
    is_waiting = votes_for + votes_against > 0;
  }
}

inline void launch(void (*kernel)(), dim3 grid, dim3 block) {
  body = kernel;
  gridDim = grid;
  blockDim = block;
  for (unsigned y = 0; y < grid.y; y++)
    for (unsigned x = 0; x < grid.x; x++) {
      blockIdx = {x, y, 0};
      run_block();
    }
}

// Combines the members' operands, in the order of their lanes.
template <class Combine>
unsigned collect(unsigned members, unsigned value, int line, unsigned result, Combine combine) {
  stop_at(line);
  current->offered = value;
  stop_at(line);
  for (unsigned lane = 0; lane < WARP; lane++)
    if ((members & running) >> lane & 1)
      result = combine(result, warp[lane].offered, lane);
  return result;
}

inline unsigned read_lane(unsigned members, unsigned value, unsigned source, int line) {
  return collect(members, value, line, 0, [=](unsigned found, unsigned offered, unsigned lane) {
    return lane == source ? offered : found;
  });
}

inline unsigned own_lane() { return current - warp; }
} // namespace reference

#define threadIdx (reference::current->index)
#define STEP reference::stop_at(__LINE__)
// In the head of a loop whose body has this many lines.
#define END_ITERATION(lines) reference::stop_at(__LINE__ + (lines) + 1)
// Every lane reads before any writes.
#define ASSIGN(to, from)                                                                           \
  do {                                                                                             \
    STEP;                                                                                          \
    auto copy = from;                                                                              \
    STEP;                                                                                          \
    (to) = copy;                                                                                   \
  } while (0)
#define AT_LINE int line = __builtin_LINE()

inline int __syncthreads_count(bool predicate) {
  reference::current->vote = predicate;
  reference::stop_at(reference::AT_BARRIER);
  return reference::votes_for;
}
inline void __syncthreads() { __syncthreads_count(false); }
inline int __syncthreads_or(bool predicate) { return __syncthreads_count(predicate) > 0; }
inline int __syncthreads_and(bool predicate) { return __syncthreads_count(!predicate) == 0; }

inline unsigned __activemask(AT_LINE) {
  reference::stop_at(line);
  return reference::running;
}

#define SHUFFLE(name, source)                                                                      \
  inline unsigned name(unsigned members, unsigned value, unsigned by, unsigned width, AT_LINE) {   \
    unsigned lane = reference::own_lane(), first = lane / width * width;                           \
    return reference::read_lane(members, value, source, line);                                     \
  }
SHUFFLE(__shfl_sync, first + by % width)
SHUFFLE(__shfl_up_sync, lane >= first + by ? lane - by : lane)
SHUFFLE(__shfl_down_sync, lane + by < first + width ? lane + by : lane)
SHUFFLE(__shfl_xor_sync, (lane ^ by) < first + width ? lane ^ by : lane)

#define COLLECTIVE(name, type, start, step)                                                        \
  inline unsigned name(unsigned members, type value, AT_LINE) {                                    \
    return reference::collect(                                                                     \
        members, value, line, start,                                                               \
        [=](unsigned all, unsigned offered, unsigned lane) { return step; });                      \
  }
COLLECTIVE(__ballot_sync, bool, 0, all | offered << lane)
COLLECTIVE(__any_sync, bool, 0, all | offered)
COLLECTIVE(__all_sync, bool, 1, all &offered)
COLLECTIVE(__match_any_sync, unsigned, 0, all | unsigned(offered == value) << lane)
COLLECTIVE(__reduce_add_sync, unsigned, 0, all + offered)
COLLECTIVE(__reduce_min_sync, unsigned, UINT_MAX, min(all, offered))
COLLECTIVE(__reduce_max_sync, unsigned, 0, max(all, offered))
COLLECTIVE(__reduce_xor_sync, unsigned, 0, all ^ offered)
COLLECTIVE(__reduce_or_sync, unsigned, 0, all | offered)

template <class T> T atomicExch(T *place, T value) {
  std::swap(*place, value);
  return value;
}
template <class T> T atomicAdd(T *place, T value) { return atomicExch(place, *place + value); }
template <class T> T atomicMax(T *place, T value) { return atomicExch(place, max(*place, value)); }

inline int __popc(unsigned value) { return __builtin_popcount(value); }
inline int __clz(unsigned value) { return value ? __builtin_clz(value) : 32; }
inline unsigned __brev(unsigned value) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; bit++)
    reversed |= (value >> bit & 1) << (31 - bit);
  return reversed;
}
inline float __fmul_rn(float left, float right) { return left * right; }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
