// The state and the tools for emitting a kernel's vector code. The thread's scalar program is only
// read; "source" below means one of its values. The files named emit_*.c each translate one family
// of its instructions into the function under construction.
#pragma once
#include "device/simt/wide/plan.h"

#define WIDE_RUN_NAME "wide.run"
enum { WIDE_MOST_CHUNKS = SIMT_WARP_SIZE / 4 };
enum { WIDE_LONGEST_VECTOR = WIDE_MOST_COMPONENTS * SIMT_WARP_SIZE };

// One component of a value for the whole gang. If it is varying, these are vectors. If it is
// regular they are scalars: each group's first lane, at the index of the group's first chunk.
typedef struct {
  LLVMValueRef chunks[WIDE_MOST_CHUNKS];
} WideVector;

// The lanes that are running. There is always at least one.
typedef struct {
  WideVector lanes;
  gboolean is_full;    // Known to be all of them.
  gboolean is_partial; // Known not to be.
} WideMask;

// Where a gang stops at a barrier, and where it goes on. The first is the end and the start.
typedef struct {
  LLVMBasicBlockRef stop, resume;
} WidePause;

// The loops around the thread's program, outermost first.
typedef enum { WIDE_PER_RUN, WIDE_PER_BLOCK, WIDE_PER_GANG } WideLevel;

// How the gangs of a block take turns between barriers. The pointers are into the stack.
typedef struct {
  LLVMValueRef states;  // Of all gangs, and after them one that is always WIDE_FINISHED.
  LLVMValueRef state;   // Of this gang: the index of its pause, or WIDE_FINISHED.
  LLVMValueRef waiting; // Whether any gang has stopped in this round.
  LLVMValueRef tally;   // So far: of the predicates at a reducing barrier, or the greatest urgency.
  LLVMValueRef total;   // The tally of the last round.
  LLVMValueRef dispatch; // The switch on the state.
  LLVMValueRef gang;     // Its number, as an i64.
  LLVMBasicBlockRef next_gang;
  GArray *pauses;
} WideSchedule;
enum { WIDE_FINISHED = -1 };

typedef struct {
  const WidePlan *plan;
  LLVMValueRef function;
  Emitter *ir;
  guint chunk, chunks; // Lanes in a chunk, and chunks in a gang.

  GHashTable *values; // Source → an array of WideVector, one a component.
  GHashTable *levels; // Source → WideLevel + 1, for what is computed outside the loop over gangs.
  LLVMBasicBlockRef outer_blocks[WIDE_PER_GANG];
  LLVMValueRef identities[SIMT_BARRIER], thread, local;
  LLVMValueRef stop; // SimtBlocks.stop, and where to go once it is set.
  LLVMBasicBlockRef stopped;
  WideMask mask;
  WideSchedule schedule;

  GPtrArray *buffers; // Stack space for single lanes, reused by each source instruction.
  guint buffers_in_use;
} WideEmitter;

// The number, within the gang, of a chunk's first lane.
static inline guint wide_first_lane(const WideEmitter *emitter, guint chunk) {
  return chunk * emitter->chunk;
}

#define WIDE_EACH_CHUNK(index, emitter) for (guint index = 0; index < (emitter)->chunks; index++)

// emit.c: builds `void WIDE_RUN_NAME(const SimtBlocks *)` in the plan's module, and deletes the
// thread's program.
gboolean wide_emit(WidePlan *plan, GError **reason);
// Ends the run here if it has been told to stop.
void wide_emit_poll(const WideEmitter *emitter);

// build.c: constants, vectors, masks and control flow.

// The type that holds a chunk of scalars. For i1 it is the machine's mask type.
LLVMTypeRef wide_chunk_type(const WideEmitter *emitter, LLVMTypeRef scalar);
// A constant with a chunk's worth of integers.
LLVMValueRef wide_constants(const WideEmitter *emitter, LLVMTypeRef scalar, const gint64 *values);
// The constant first, first + step, and so on.
LLVMValueRef wide_series(const WideEmitter *emitter, LLVMTypeRef scalar, gint64 first, gint64 step);
LLVMValueRef wide_splat(const WideEmitter *emitter, LLVMValueRef scalar);

// Picks from one chunk of 32-bit elements or booleans, by indices that are not constant.
gboolean wide_can_permute(const WideEmitter *emitter);
LLVMValueRef wide_permute(const WideEmitter *emitter, LLVMValueRef vector, LLVMValueRef indices);

// Between vectors of i1 and the machine's mask type.
LLVMValueRef wide_to_mask(const WideEmitter *emitter, LLVMValueRef booleans);
LLVMValueRef wide_to_booleans(const WideEmitter *emitter, LLVMValueRef mask);
WideMask wide_full_mask(const WideEmitter *emitter);
// An i32 with a bit for each lane of some chunks of a mask.
LLVMValueRef wide_bits(const WideEmitter *emitter, const LLVMValueRef *chunks, guint count);
LLVMValueRef wide_running_bits(const WideEmitter *emitter);
WideVector wide_mask_of_bits(const WideEmitter *emitter, LLVMValueRef bits);
LLVMValueRef wide_any(const WideEmitter *emitter, const LLVMValueRef *chunks, guint count);
LLVMValueRef wide_all(const WideEmitter *emitter, const WideVector *mask);
// The value in the lanes of the mask, and otherwise elsewhere.
LLVMValueRef wide_blend(const WideEmitter *emitter, LLVMValueRef mask, LLVMValueRef value,
                        LLVMValueRef otherwise);

// Odds for emit_expect.
enum { WIDE_LIKELY = 16, WIDE_ALL_BUT_SURE = 1 << 20 };

// values.c: sources in the form that a use needs.

// Makes room for a source's components, to be filled in by the caller.
WideVector *wide_define(WideEmitter *emitter, LLVMValueRef source);
// How many chunks share one entry of a WideVector of this shape.
guint wide_stride(const WideEmitter *emitter, const WideShape *shape);
// The scalar in one lane of a regular source.
LLVMValueRef wide_lane(const WideEmitter *emitter, LLVMValueRef source, guint component,
                       guint lane);
LLVMValueRef wide_uniform(const WideEmitter *emitter, LLVMValueRef source);
// One chunk, or all, of any source as vectors.
LLVMValueRef wide_chunk(const WideEmitter *emitter, LLVMValueRef source, guint component,
                        guint chunk);
WideVector wide_vector(const WideEmitter *emitter, LLVMValueRef source, guint component);
// The source as an entry of a WideVector of a shape that is no more regular than its own.
LLVMValueRef wide_entry(const WideEmitter *emitter, LLVMValueRef source, guint component,
                        guint chunk, const WideShape *shape);

// lanes.c: work done one lane at a time, in a loop.

// A component laid out so that a lane can be picked as the code runs.
typedef struct {
  LLVMValueRef same;   // The value of every lane, or NULL.
  LLVMValueRef buffer; // Else an array of them.
  LLVMTypeRef type;
} WideLanes;
// Stack space that is valid until the next source instruction, with room for a whole gang.
LLVMValueRef wide_buffer(WideEmitter *emitter);
WideLanes wide_lanes_new(WideEmitter *emitter, LLVMTypeRef type);
WideLanes wide_lanes_of_vector(WideEmitter *emitter, const WideVector *vector, LLVMTypeRef type);
WideLanes wide_lanes_of(WideEmitter *emitter, LLVMValueRef source, guint component);
LLVMValueRef wide_lanes_get(const WideEmitter *emitter, const WideLanes *lanes, LLVMValueRef lane);
void wide_lanes_set(const WideEmitter *emitter, const WideLanes *lanes, LLVMValueRef lane,
                    LLVMValueRef value);
WideVector wide_lanes_to_vector(const WideEmitter *emitter, const WideLanes *lanes);

// Emits a loop over the running lanes, in order. The body gets the lane as an i64.
typedef void (*WideLaneBody)(WideEmitter *emitter, LLVMValueRef lane, void *data);
void wide_each_lane(WideEmitter *emitter, gboolean is_short, WideLaneBody body, void *data);
// Does what a source instruction does with one lane's operands, and returns the result.
typedef LLVMValueRef (*WideScalarForm)(Emitter *ir, LLVMValueRef source,
                                       const LLVMValueRef *operands);
// Runs an instruction for each running lane, and gives its varying result.
void wide_emit_by_lane(WideEmitter *emitter, LLVMValueRef source, WideScalarForm form,
                       WideVector *result);

// locate.c: the addresses of an access.

// Lane l of a chunk is at base + indices[l] * scale, or, with no bases, at the pointer indices[l].
typedef struct {
  WideVector bases, indices;
  gint64 scale;
  gboolean has_one_base;
  gboolean is_regular; // The indices are the constants in offsets, and the scale is 1.
  gint64 offsets[SIMT_WARP_SIZE];
  guint64 alignment; // That every base is known to have, or 0.
} WideAddresses;
WideAddresses wide_locate(const WideEmitter *emitter, LLVMValueRef source);
LLVMValueRef wide_address_chunk(const WideEmitter *emitter, const WideAddresses *addresses,
                                guint chunk, gint64 bytes);
LLVMValueRef wide_address_lane(const WideEmitter *emitter, const WideAddresses *addresses,
                               guint lane);
// Whether regular addresses go up by this many bytes from lane to lane within each chunk.
gboolean wide_has_stride(const WideEmitter *emitter, const WideAddresses *addresses, gint64 bytes);
// Where irregular addresses may well turn out to have this stride, returns the test for it, and
// what they are then. Else returns NULL.
LLVMValueRef wide_guess_stride(const WideEmitter *emitter, LLVMValueRef source,
                               const WideAddresses *addresses, gint64 bytes, WideAddresses *guess);

// Recognises an index that is `consecutive ^ flat`, as in a butterfly or a swizzled tile. Such
// lanes access consecutive elements in another order: lane l takes the place of lane l ^
// twists[chunk].
gboolean wide_locate_twisted(const WideEmitter *emitter, LLVMValueRef source, gint64 bytes,
                             WideAddresses *addresses, WideVector *twists);

// The families of instructions.

void wide_emit_control(WideEmitter *emitter);
void wide_emit_instruction(WideEmitter *emitter, LLVMValueRef source);
// The outermost level at which a source is at hand.
WideLevel wide_level_of(const WideEmitter *emitter, LLVMValueRef source);
// Moves the builder out to a level, and returns the block at whose end it was.
LLVMBasicBlockRef wide_go_to_level(const WideEmitter *emitter, WideLevel level);
void wide_emit_arithmetic(WideEmitter *emitter, LLVMValueRef source);
// One entry of a division or remainder.
LLVMValueRef wide_divide(WideEmitter *emitter, LLVMValueRef source, const LLVMValueRef *operands,
                         guint chunk);
// Returns FALSE for what does not take an aggregate apart or put one together.
gboolean wide_emit_move(WideEmitter *emitter, LLVMValueRef source);
// Returns FALSE for a pure call that has no vector form.
gboolean wide_emit_math(WideEmitter *emitter, LLVMValueRef source);
void wide_emit_access(WideEmitter *emitter, LLVMValueRef source);
void wide_emit_prefetch(const WideEmitter *emitter, LLVMValueRef access);
void wide_emit_atomic(WideEmitter *emitter, LLVMValueRef source);
void wide_emit_collective(WideEmitter *emitter, LLVMValueRef source);
void wide_emit_barrier(WideEmitter *emitter, LLVMValueRef source);
void wide_emit_marker(WideEmitter *emitter, LLVMValueRef source);

// The most lanes for which a divergent loop is better finished one lane at a time, or 0.
guint wide_serial_limit(const WideEmitter *emitter, const IrLoop *loop);
// Does that from the present values of the header's phis. Defines the phis of the loop's only exit,
// and returns it.
const IrBlock *wide_emit_serial(WideEmitter *emitter, const IrLoop *loop);

// One step of an integer atomic or reduction on scalars or vectors, or NULL if there is none.
LLVMValueRef wide_combine(Emitter *ir, LLVMAtomicRMWBinOp operation, LLVMValueRef first,
                          LLVMValueRef second);
// The combination of the mask's lanes, for an operation that is associative.
LLVMValueRef wide_reduce(const WideEmitter *emitter, LLVMAtomicRMWBinOp operation,
                         const WideVector *vector, const WideVector *mask);

// pauses.c: makes gangs take turns at the pauses, once the code is in SSA form.
gboolean wide_connect_pauses(WideEmitter *emitter, GError **reason);
// shortcuts.c: takes the graph of the function with its pauses connected, and leaves it out of
// date.
void wide_add_shortcuts(WideEmitter *emitter, const IrGraph *graph);
