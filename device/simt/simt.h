// The SIMT form: what the lowering makes of a kernel, and what both engines take. It is the program
// of one thread, as scalar IR for this machine, in a module that defines
//
//   void @simt.kernel(ptr %parameters, ptr %shared)
//
// - Every pointer is a kernel address in address space 0: the two arguments, an alloca's result,
//   and a variable's, which is an `inttoptr` constant. The module has no global variables. Each
//   engine adds SimtKernel.address_offset when it accesses memory.
// - %parameters is the packed, read-only argument buffer. %shared is the block's shared memory,
//   whose variables lie at constant offsets. Local memory is allocas.
// - Memory is reached by load, store, atomicrmw, cmpxchg and llvm.mem{cpy,move,set}.
// - All that can be inlined is, and sroa and simplifycfg have run; engines optimise further. A
//   module that defines other functions (recursion, function pointers) is the exact engine's.
// - Arithmetic already means what it does on a GPU: division cannot trap, conversions saturate, and
//   fused operations are llvm.fma with no fast-math flag left, so that both engines
//   round alike. Nothing is `mustprogress`. Engines add their own polls of SimtBlocks.stop.
// - Math is LLVM's generic intrinsics where they are exact (sqrt, fma, floor, minnum), and else
//   memory(none) calls by SLEEF's scalar names (Sleef_expf_u10), whose vector forms agree bit for
//   bit with its `purecfma` ones (`purec` on a machine without FMA).
// - Thread identity and collectives are the calls of SIMT_OPERATIONS. Any other name that starts
//   with "simt." is something that only the exact engine does.
// - The blocks are in the order in which a warp runs them, and the lanes of a warp make each access
//   together. If several store to one address, the highest lane's value stays.
// - Any other declared function is a helper in C (printf, malloc, trap), with scalar arguments and
//   result, called once for each thread. It may leave by longjmp, but never waits for a thread.
#pragma once
#include "base/ir/emit.h"

#define SIMT_KERNEL_NAME "simt.kernel"
enum { SIMT_WARP_SIZE = 32 };

// X(enumerator, name after "simt.", signature). A signature is the result and then the parameters:
// v is void, b is i1, i is i32 and l is i64.
//
// The identities are pure. Lane and warp numbers are arithmetic on them, left to the lowering.
#define SIMT_IDENTITIES(X)                                                                         \
  X(THREAD_X, "thread.x", "i")                                                                     \
  X(THREAD_Y, "thread.y", "i")                                                                     \
  X(THREAD_Z, "thread.z", "i")                                                                     \
  X(BLOCK_SIZE_X, "block.size.x", "i")                                                             \
  X(BLOCK_SIZE_Y, "block.size.y", "i")                                                             \
  X(BLOCK_SIZE_Z, "block.size.z", "i")                                                             \
  X(BLOCK_X, "block.x", "i")                                                                       \
  X(BLOCK_Y, "block.y", "i")                                                                       \
  X(BLOCK_Z, "block.z", "i")                                                                       \
  X(GRID_SIZE_X, "grid.size.x", "i")                                                               \
  X(GRID_SIZE_Y, "grid.size.y", "i")                                                               \
  X(GRID_SIZE_Z, "grid.size.z", "i")                                                               \
  X(DYNAMIC_SHARED_SIZE, "dynamic.shared.size", "i")                                               \
  X(CONTEXT, "context", "l") /* SimtBlocks.context, to pass to helpers. */

// Barrier 0 over the whole block, with a predicate where it reduces one. Threads that have exited
// count as arrived and add nothing.
#define SIMT_BARRIERS(X)                                                                           \
  X(BARRIER, "barrier", "v")                                                                       \
  X(BARRIER_COUNT, "barrier.count", "ib")                                                          \
  X(BARRIER_ALL, "barrier.all", "bb")                                                              \
  X(BARRIER_ANY, "barrier.any", "bb")

// The first argument is the mask of members; those that have exited add nothing. A shuffle takes a
// value and the lane (0 to 31) to read it from, which the lowering works out from PTX's mode and
// clamp with plain arithmetic. A lane that is not there gives 0, as programs expect. The other
// votes are comparisons of a ballot, and match.all is one of match.any.
#define SIMT_WARP_COLLECTIVES(X)                                                                   \
  X(WARP_SYNC, "warp.sync", "vi")                                                                  \
  X(SHUFFLE, "shuffle", "iiii")                                                                    \
  X(BALLOT, "ballot", "iib")                                                                       \
  X(MATCH, "match", "iil")                                                                         \
  X(REDUCE_ADD, "reduce.add", "iii")                                                               \
  X(REDUCE_MIN, "reduce.min", "iii")                                                               \
  X(REDUCE_MAX, "reduce.max", "iii")                                                               \
  X(REDUCE_UMIN, "reduce.umin", "iii")                                                             \
  X(REDUCE_UMAX, "reduce.umax", "iii")                                                             \
  X(REDUCE_AND, "reduce.and", "iii")                                                               \
  X(REDUCE_OR, "reduce.or", "iii")                                                                 \
  X(REDUCE_XOR, "reduce.xor", "iii")

// Markers keep the lanes of a warp in step (lower/lockstep.c). A lane waits at one until the rest
// of its warp has come as far, or has branched past it. The wide engine's lanes do so by nature,
// and it needs markers only to restrain the optimiser.
#define SIMT_MARKERS(X)                                                                            \
  /* No lane waits. It keeps its block from being copied or bypassed, and holds its number. */     \
  X(PIN, "pin", "vi")                                                                              \
  X(PIN_EXIT, "pin.exit",                                                                          \
    "bb") /* Hides a condition, so that what precedes it stays in its loop. */                     \
  X(CONVERGE, "converge", "v")                                                                     \
  /* The same, but only in a block whose warps span several rows. */                               \
  X(CONVERGE_ROWS, "converge.rows", "v")                                                           \
  X(AFTER_READS, "after.reads", "v") /* Between loads and a store, which no optimiser reorders. */ \
  X(COPY_TOGETHER, "copy.together",                                                                \
    "vi")                /* Lanes wait between the halves of the next copy, of this size. */       \
  X(YIELD, "yield", "v") /* Ends an iteration of a loop that may be waiting for another thread. */

#define SIMT_OPERATIONS(X)                                                                         \
  SIMT_IDENTITIES(X)                                                                               \
  SIMT_BARRIERS(X) SIMT_WARP_COLLECTIVES(X) X(ACTIVE_MASK, "active.mask", "i") SIMT_MARKERS(X)

typedef enum {
#define X(enumerator, name, signature) SIMT_##enumerator,
  SIMT_OPERATIONS(X)
#undef X
      SIMT_NONE
} SimtOperation;

// The operation that a value is a call of, or SIMT_NONE.
SimtOperation simt_operation(LLVMValueRef value);
// The operation's function, declared with its attributes when first asked for.
LLVMValueRef simt_declare(LLVMModuleRef module, SimtOperation operation);

// Puts a marker before an instruction. The argument is ignored for a marker that has none.
LLVMValueRef simt_insert_marker(Emitter *emit, SimtOperation marker, LLVMValueRef argument,
                                LLVMValueRef before);
void simt_remove_markers(LLVMModuleRef module, SimtOperation marker);

static inline gboolean simt_is_identity(SimtOperation operation) {
  return operation < SIMT_BARRIER;
}
static inline gboolean simt_is_barrier(SimtOperation operation) {
  return operation >= SIMT_BARRIER && operation < SIMT_WARP_SYNC;
}
static inline gboolean simt_is_warp_collective(SimtOperation operation) {
  return operation >= SIMT_WARP_SYNC && operation < SIMT_ACTIVE_MASK;
}

static inline gboolean simt_is_marker(SimtOperation operation) {
  return operation >= SIMT_PIN && operation < SIMT_NONE;
}

static inline gboolean simt_warps_span_rows(const guint32 block_size[3]) {
  return block_size[0] % SIMT_WARP_SIZE && block_size[1] * block_size[2] > 1;
}

// A small copy or fill is a few loads and then a few stores, each made by the whole warp. This
// gives their size, or 0 for one that each lane makes by itself.
guint simt_copy_piece_size(LLVMValueRef call);
enum { SIMT_MOST_COPY_PIECES = 128 };

typedef struct {
  LLVMModuleRef module;   // Engines work on a copy.
  guint64 address_offset; // Added to a kernel address, modulo 2^64, gives the address here.
} SimtKernel;

// A run of consecutive blocks for one worker. The addresses are kernel addresses.
typedef struct {
  guint64 parameters;
  guint64 shared;   // The worker's own, aligned to 128.
  guint64 scratch;  // The worker's own device memory for the engine, aligned to 128.
  guint64 context;  // What simt.context gives.
  const gint *stop; // Once this is not 0, the run returns soon, wherever it is.
  guint32 grid_size[3];
  guint32 dynamic_shared_size;
  guint32 first[3]; // The first block's index.
  guint32 count;    // At least 1. Blocks follow in x, then y, then z.
} SimtBlocks;
