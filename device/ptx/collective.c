// Barriers and warp collectives, as the intrinsics of the same names.
#include "device/ptx/lowering.h"

static LLVMValueRef call_named(Ptx *ptx, LLVMValueRef *arguments, unsigned count,
                               const char *format, ...) G_GNUC_PRINTF(4, 5);

static LLVMValueRef call_named(Ptx *ptx, LLVMValueRef *arguments, unsigned count,
                               const char *format, ...) {
  va_list words;
  va_start(words, format);
  g_autofree char *name = g_strdup_vprintf(format, words);
  va_end(words);
  return ptx_intrinsic(ptx, name, arguments, count);
}

static void reduce_at_barrier(Ptx *ptx, const char *aligned) {
  static const char *const operations[] = {"popc", "and", "or"};
  const char *operation = operations[ptx_require(ptx, "popc and or")];
  ptx_require(ptx, "u32 pred");
  gboolean has_count = ptx_operand_count(ptx) > 3;
  LLVMValueRef arguments[3] = {ptx_read_word(ptx, 1), has_count ? ptx_read_word(ptx, 2) : NULL};
  arguments[1 + has_count] = ptx_read_predicate(ptx, 2 + has_count);
  ptx_write(ptx, call_named(ptx, arguments, 2 + has_count, "nvvm.barrier.cta.red.%s%s.%s",
                            operation, aligned, has_count ? "count" : "all"));
}

static void lower_barrier(Ptx *ptx, int is_aligned) {
  enum { SYNC, ARRIVE, REDUCE };
  ptx_ignore(ptx, "cta");
  const char *aligned = ptx_take(ptx, "aligned") || is_aligned ? ".aligned" : "";
  int operation = ptx_require(ptx, "sync arrive red");
  if (ptx_take(ptx, "cluster"))
    ptx_fail(ptx, "the CPU device has no clusters");
  else if (ptx_take(ptx, "warp"))
    ptx_intrinsic(ptx, "nvvm.bar.warp.sync", PTX_LIST(ptx_read_word(ptx, 0)));
  else if (operation == REDUCE)
    reduce_at_barrier(ptx, aligned);
  else if (operation == SYNC && ptx_operand_count(ptx) < 2)
    call_named(ptx, PTX_LIST(ptx_read_word(ptx, 0)), "nvvm.barrier.cta.sync%s.all", aligned);
  else
    call_named(ptx, PTX_LIST(ptx_read_word(ptx, 0), ptx_read_word(ptx, 1)),
               "nvvm.barrier.cta.%s%s.count", operation == SYNC ? "sync" : "arrive", aligned);
}

static LLVMValueRef active_lanes(Ptx *ptx) {
  return ptx_intrinsic(ptx, "nvvm.activemask", NULL, 0);
}

// The forms without .sync take in the lanes that are active.
static LLVMValueRef read_members(Ptx *ptx, guint place) {
  return ptx_take(ptx, "sync") ? ptx_read_word(ptx, place) : active_lanes(ptx);
}

typedef enum { UP, DOWN, BUTTERFLY, INDEX } Shuffle;

// Whether the source lane lies within the reader's segment. The control word has the last lane in
// its low byte, and above that a mask of the bits that name the segment.
static LLVMValueRef is_in_segment(Ptx *ptx, Shuffle mode, LLVMValueRef distance,
                                  LLVMValueRef control) {
  LLVMValueRef lane = ptx_special_register(ptx, "%laneid");
  LLVMValueRef segment = ptx_op_n(ptx, LLVMAnd, ptx_op_n(ptx, LLVMLShr, control, 8), 31);
  LLVMValueRef within = ptx_op_n(ptx, LLVMXor, segment, 31),
               first = ptx_op(ptx, LLVMAnd, lane, segment);
  LLVMValueRef bound = ptx_op(ptx, LLVMOr, first, ptx_op(ptx, LLVMAnd, control, within));
  distance = ptx_op_n(ptx, LLVMAnd, distance, 31);
  static const LLVMOpcode moves[] = {LLVMSub, LLVMAdd, LLVMXor};
  LLVMValueRef source = mode == INDEX
                            ? ptx_op(ptx, LLVMOr, first, ptx_op(ptx, LLVMAnd, distance, within))
                            : ptx_op(ptx, moves[mode], lane, distance);
  return ptx_is(ptx, mode == UP ? LLVMIntSGE : LLVMIntSLE, source, bound);
}

static void lower_shuffle(Ptx *ptx, int variant G_GNUC_UNUSED) {
  static const char *const modes[] = {"up", "down", "bfly", "idx"};
  Shuffle mode = ptx_require(ptx, "up down bfly idx");
  ptx_require(ptx, "b32");
  LLVMValueRef distance = ptx_read_word(ptx, 2), control = ptx_read_word(ptx, 3);
  LLVMValueRef value =
      call_named(ptx, PTX_LIST(read_members(ptx, 4), ptx_read_word(ptx, 1), distance, control),
                 "nvvm.shfl.sync.%s.i32", modes[mode]);
  ptx_write_pair(ptx, value, is_in_segment(ptx, mode, distance, control));
}

static void lower_vote(Ptx *ptx, int variant G_GNUC_UNUSED) {
  static const char *const modes[] = {"all", "any", "uni", "ballot"};
  const char *mode = modes[ptx_require(ptx, "all any uni ballot")];
  ptx_require(ptx, "pred b32");
  ptx_write(ptx, call_named(ptx, PTX_LIST(read_members(ptx, 2), ptx_read_predicate(ptx, 1)),
                            "nvvm.vote.%s.sync", mode));
}

static void lower_match(Ptx *ptx, int variant G_GNUC_UNUSED) {
  gboolean is_all = ptx_require(ptx, "any all");
  const PtxType *type = ptx_type_named(ptx_require(ptx, "b32 b64") ? "b64" : "b32");
  LLVMValueRef result =
      call_named(ptx, PTX_LIST(read_members(ptx, 2), ptx_read(ptx, 1, type)),
                 is_all ? "nvvm.match.all.sync.i%up" : "nvvm.match.any.sync.i%u", type->bits);
  if (is_all)
    ptx_write_pair(ptx, LLVMBuildExtractValue(ptx->builder, result, 0, ""),
                   LLVMBuildExtractValue(ptx->builder, result, 1, ""));
  else
    ptx_write(ptx, result);
}

static void lower_reduce(Ptx *ptx, int variant G_GNUC_UNUSED) {
  static const char *const operations[] = {"min", "max", "add", "and", "or", "xor"};
  int operation = ptx_require(ptx, "min max add and or xor");
  gboolean is_unsigned_order = ptx_require(ptx, "s32 u32 b32") && operation < 2;
  ptx_write(ptx, call_named(ptx, PTX_LIST(ptx_read_word(ptx, 1), read_members(ptx, 2)),
                            "nvvm.redux.sync.%s%s", is_unsigned_order ? "u" : "",
                            operations[operation]));
}

static void lower_active_mask(Ptx *ptx, int variant G_GNUC_UNUSED) {
  ptx_require(ptx, "b32");
  ptx_write(ptx, active_lanes(ptx));
}

// The leader is the lowest member.
static void lower_elect(Ptx *ptx, int variant G_GNUC_UNUSED) {
  LLVMValueRef present = ptx_intrinsic(ptx, "nvvm.vote.ballot.sync",
                                       PTX_LIST(read_members(ptx, 1), ptx_constant(ptx, 1, 1)));
  LLVMValueRef leader = ptx_intrinsic(ptx, "cttz", PTX_LIST(present, ptx_constant(ptx, 1, 0)));
  ptx_write_pair(ptx, leader, ptx_is(ptx, LLVMIntEQ, leader, ptx_special_register(ptx, "%laneid")));
}

const PtxOpcode ptx_collective_opcodes[] = {
    {"bar", lower_barrier, TRUE},
    {"barrier", lower_barrier, FALSE},
    {"shfl", lower_shuffle},
    {"vote", lower_vote},
    {"match", lower_match},
    {"redux", lower_reduce},
    {"activemask", lower_active_mask},
    {"elect", lower_elect},
    {NULL},
};
