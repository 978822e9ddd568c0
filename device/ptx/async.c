// Lowers cp.async and mbarrier. A copy completes immediately, which is one of the timings that a
// GPU is allowed, so the instructions that wait for copies have nothing to do.
//
// An mbarrier is one 64-bit word that is changed only by atomic additions. From the lowest bits up
// it holds the pending arrival count, the expected arrival count of each phase, the number of bytes
// in flight, and the phase's parity. The byte count has a bias, since a copy may complete before
// its expect_tx.
#include "device/ptx/lowering.h"

#include <string.h>

enum { COUNT_BITS = 20, BYTES_SHIFT = 2 * COUNT_BITS, PHASE_SHIFT = 63 };
#define COUNT_MASK (((gint64)1 << COUNT_BITS) - 1)
#define NO_BYTES ((gint64)1 << (PHASE_SHIFT - 1))

static LLVMValueRef read_count(Ptx *ptx, guint position) {
  return emit_resize(ptx->ir, ptx_read_word(ptx, position), 64, FALSE);
}

static LLVMValueRef add_to_barrier(Ptx *ptx, LLVMValueRef barrier, LLVMValueRef change) {
  return LLVMBuildAtomicRMW(ptx->ir->builder, LLVMAtomicRMWBinOpAdd, barrier, change,
                            LLVMAtomicOrderingRelease, FALSE);
}

// Adds to the barrier's word, and returns the old value. The thread whose change leaves no arrivals
// and no bytes outstanding starts the next phase.
static LLVMValueRef change_barrier(Ptx *ptx, LLVMValueRef barrier, LLVMValueRef change) {
  LLVMValueRef before = add_to_barrier(ptx, barrier, change);
  LLVMValueRef after = emit_op(ptx->ir, LLVMAdd, before, change);
  LLVMValueRef outstanding =
      emit_op_n(ptx->ir, LLVMAnd, after, G_MAXINT64 & ~(COUNT_MASK << COUNT_BITS));
  ptx_allow_branches(ptx);
  EmitIf completes = emit_if(ptx->ir, emit_icmp_n(ptx->ir, LLVMIntEQ, outstanding, NO_BYTES));
  LLVMValueRef expected =
      emit_op_n(ptx->ir, LLVMAnd, emit_op_n(ptx->ir, LLVMLShr, after, COUNT_BITS), COUNT_MASK);
  add_to_barrier(ptx, barrier, emit_op_n(ptx->ir, LLVMOr, expected, G_MININT64));
  emit_end_if(ptx->ir, &completes);
  return before;
}

static void add_bytes(Ptx *ptx, LLVMValueRef barrier, LLVMValueRef bytes, int sign) {
  change_barrier(ptx, barrier,
                 emit_op_n(ptx->ir, LLVMMul, bytes, sign * ((gint64)1 << BYTES_SHIFT)));
}

static void arrive(Ptx *ptx, LLVMValueRef barrier, gboolean drops) {
  ptx_ignore(ptx, "noComplete");
  LLVMValueRef count = emit_i64(ptx->ir, 1);
  if (ptx_take(ptx, "expect_tx"))
    add_bytes(ptx, barrier, read_count(ptx, 2), 1);
  else if (ptx_operand_count(ptx) > 2)
    count = read_count(ptx, 2);
  LLVMValueRef change = emit_op_n(ptx->ir, LLVMMul, count, drops ? -1 - (1 << COUNT_BITS) : -1);
  ptx_write(ptx, change_barrier(ptx, barrier, change));
}

static void test_phase(Ptx *ptx, LLVMValueRef barrier) {
  LLVMValueRef state = ptx_load(ptx, barrier, 64);
  LLVMSetOrdering(state, LLVMAtomicOrderingAcquire);
  LLVMValueRef awaited = emit_field(ptx->ir, ptx_read(ptx, 2, ptx_type_named("b64")),
                                    ptx_take(ptx, "parity") ? 0 : PHASE_SHIFT, 1);
  if (ptx_operand_count(ptx) > 3)
    // This is a limit on the waiting time, and not waiting is always allowed.
    ptx_operand(ptx, 3);
  ptx_write(ptx,
            emit_icmp(ptx->ir, LLVMIntNE, emit_field(ptx->ir, state, PHASE_SHIFT, 1), awaited));
}

static void lower_barrier(Ptx *ptx, int variant G_GNUC_UNUSED) {
  enum { INIT, INVALIDATE, EXPECT, COMPLETE, ARRIVE, DROP, TEST, TRY, PENDING };
  int operation = ptx_require(
      ptx, "init inval expect_tx complete_tx arrive arrive_drop test_wait try_wait pending_count");
  ptx_require(ptx, "b64");
  ptx_take_ordering(ptx, LLVMAtomicOrderingNotAtomic);
  if (operation == PENDING) {
    ptx_write(ptx, emit_field(ptx->ir, ptx_read_word(ptx, 1), 0, COUNT_BITS));
    return;
  }
  LLVMValueRef barrier =
      ptx_address(ptx, ptx_operand(ptx, operation >= ARRIVE), ptx_take_space(ptx));
  if (operation == INIT) {
    LLVMValueRef counts = emit_op_n(ptx->ir, LLVMMul, read_count(ptx, 1), 1 + (1 << COUNT_BITS));
    ptx_store(ptx, barrier, emit_op_n(ptx->ir, LLVMOr, counts, NO_BYTES));
  } else if (operation == EXPECT || operation == COMPLETE) {
    add_bytes(ptx, barrier, read_count(ptx, 1), operation == EXPECT ? 1 : -1);
  } else if (operation == ARRIVE || operation == DROP) {
    arrive(ptx, barrier, operation == DROP);
  } else if (operation != INVALIDATE) {
    test_phase(ptx, barrier);
  }
}

// An optional fourth operand is the number of bytes to read, or a predicate that says to read none.
// The rest of the destination is filled with zeros.
static void copy_to_shared(Ptx *ptx) {
  ptx_require(ptx, "ca cg");
  ptx_require(ptx, "shared shared::cta");
  ptx_require(ptx, "global");
  ptx_ignore(ptx, "L2::64B L2::128B L2::256B");
  guint count = ptx_operand_count(ptx);
  if (ptx_take(ptx, "L2::cache_hint") && count > 3)
    ptx_operand(ptx, --count);
  LLVMValueRef to = ptx_address(ptx, ptx_operand(ptx, 0), IR_SPACE_SHARED);
  LLVMValueRef from = ptx_address(ptx, ptx_operand(ptx, 1), IR_SPACE_GENERIC);
  guint64 size = ptx_read_constant(ptx, 2);
  if (size != 4 && size != 8 && size != 16) {
    ptx_fail(ptx, "the size must be 4, 8 or 16");
    return;
  }
  LLVMValueRef whole = emit_i64(ptx->ir, size), read = count > 3 ? read_count(ptx, 3) : whole;
  LLVMValueRef slot = count > 3 ? ptx_register_find(ptx, ptx_operand(ptx, 3)) : NULL;
  if (slot && LLVMGetIntTypeWidth(LLVMGetAllocatedType(slot)) == 1)
    read = emit_select(ptx->ir, ptx_read_predicate(ptx, 3), emit_like(whole, 0), whole);
  // Copying the whole size is by far the most common case, and needs only loads and stores.
  ptx_allow_branches(ptx);
  EmitIf is_whole = emit_if(ptx->ir, emit_icmp(ptx->ir, LLVMIntUGE, read, whole));
  LLVMValueRef words[4];
  for (guint64 i = 0; i < size; i += 4) {

    words[i / 4] = ptx_load(ptx, emit_offset(ptx->ir, from, i), 32);
    LLVMSetAlignment(words[i / 4], i ? 4 : size);
  }
  for (guint64 i = 0; i < size; i += 4)
    LLVMSetAlignment(ptx_store(ptx, emit_offset(ptx->ir, to, i), words[i / 4]), i ? 4 : size);
  emit_else(ptx->ir, &is_whole);
  LLVMBuildMemSet(ptx->ir->builder, to, emit_integer(ptx->ir, 8, 0), whole, size);
  LLVMBuildMemCpy(ptx->ir->builder, to, 1, from, 1, read);
  emit_end_if(ptx->ir, &is_whole);
}

static void copy_in_bulk(Ptx *ptx) {
  static const char spaces[] = "global shared::cta shared::cluster";
  LLVMValueRef to = ptx_address(ptx, ptx_operand(ptx, 0),
                                ptx_require(ptx, spaces) ? IR_SPACE_SHARED : IR_SPACE_GENERIC);
  LLVMValueRef from =
      ptx_address(ptx, ptx_operand(ptx, 1),
                  ptx_require_another(ptx, spaces) ? IR_SPACE_SHARED : IR_SPACE_GENERIC);
  LLVMValueRef bytes = read_count(ptx, 2);
  LLVMBuildMemCpy(ptx->ir->builder, to, 1, from, 1, bytes);
  if (ptx_require(ptx, "bulk_group mbarrier::complete_tx::bytes"))
    add_bytes(ptx, ptx_address(ptx, ptx_operand(ptx, 3), IR_SPACE_SHARED), bytes, -1);
}

// Without .noinc, the instruction increments the pending count and then arrives, which cancels out.
static void arrive_after_copies(Ptx *ptx) {
  ptx_require(ptx, "arrive");
  ptx_require(ptx, "b64");
  LLVMValueRef barrier = ptx_address(ptx, ptx_operand(ptx, 0), ptx_take_space(ptx));
  if (ptx_take(ptx, "noinc"))
    change_barrier(ptx, barrier, emit_i64(ptx->ir, G_MAXUINT64));
}

static void lower_copy(Ptx *ptx, int variant G_GNUC_UNUSED) {
  ptx_require(ptx, "async");
  gboolean is_bulk = ptx_take(ptx, "bulk");
  if (ptx_take(ptx, "tensor")) {
    ptx_fail(ptx, "the CPU device has no tensor maps");
  } else if (ptx_take(ptx, "wait_group")) {
    ptx_ignore(ptx, "read");
    ptx_read_constant(ptx, 0);
  } else if (ptx_take(ptx, "mbarrier")) {
    arrive_after_copies(ptx);
  } else if (ptx_take_one(ptx, "commit_group wait_all") < 0) {
    (is_bulk ? copy_in_bulk : copy_to_shared)(ptx);
  }
}

const PtxOpcode ptx_async_opcodes[] = {{"mbarrier", lower_barrier}, {"cp", lower_copy}, {NULL}};

char *ptx_async_intrinsic_text(const char *name) {
  // The first row whose name is a prefix of the intrinsic's applies. %s stands for the state space.
  static const char *const forms[][2] = {
      {"cp.async.commit.group", "cp.async.commit_group;"},
      {"cp.async.wait.", "cp.async.wait_all;"},
      {"cp.async.mbarrier.arrive.noinc", "cp.async.mbarrier.arrive.noinc.b64%s [$0];"},
      {"cp.async.mbarrier.arrive", "cp.async.mbarrier.arrive.b64%s [$0];"},
      {"mbarrier.init", "mbarrier.init.b64%s [$0], $1;"},
      {"mbarrier.inval", "mbarrier.inval.b64%s [$0];"},
      {"mbarrier.arrive.drop.noComplete", "mbarrier.arrive_drop.b64%s $0, [$1], $2;"},
      {"mbarrier.arrive.drop", "mbarrier.arrive_drop.b64%s $0, [$1];"},
      {"mbarrier.arrive.noComplete", "mbarrier.arrive.b64%s $0, [$1], $2;"},
      {"mbarrier.arrive", "mbarrier.arrive.b64%s $0, [$1];"},
      {"mbarrier.test.wait", "mbarrier.test_wait.b64%s $0, [$1], $2;"},
      {"mbarrier.pending.count", "mbarrier.pending_count.b64 $0, $1;"},
  };
  static const char copy[] = "cp.async.ca.shared.global.";
  if (g_str_has_prefix(name, copy) || g_str_has_prefix(name, "cp.async.cg.shared.global."))
    return g_strdup_printf("cp.async.ca.shared.global [$0], [$1], %d%s;",
                           (int)g_ascii_strtoll(name + strlen(copy), NULL, 10),
                           g_str_has_suffix(name, ".s") ? ", $2" : "");
  // The forms for clusters have different operands, and are not supported.
  if (strstr(name, ".scope."))
    return NULL;
  for (gsize i = 0; i < G_N_ELEMENTS(forms); i++) {
    if (g_str_has_prefix(name, forms[i][0])) {
      GString *text = g_string_new(forms[i][1]);
      g_string_replace(text, "%s", g_str_has_suffix(name, ".shared") ? ".shared" : "", 1);
      return g_string_free(text, FALSE);
    }
  }
  return NULL;
}
