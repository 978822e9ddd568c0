// The checker's last pass. It inserts a gang call before each access, barrier, collective and
// fence. Sites are numbered in program order.
#include "device/ptx/operations.h"
#include "device/simt/gang_call.h"
#include "device/tools/check/sites.h"

// A copy of up to this many bytes is compared with the bytes that it overwrites.
enum { LARGEST_COMPARED_COPY = 64 };

typedef struct {
  Lowering *lowering;
  GArray *points;
  gboolean is_strict;    // The next barrier or collective has been marked as strict.
  gboolean synchronizes; // The kernel has a barrier or a collective.
  gboolean releases;     // The kernel has a fence or a release.
} Instrumenter;

LLVMValueRef check_emit_call(Lowering *lowering, ToolSite site, LLVMValueRef first,
                             LLVMValueRef second, LLVMValueRef third) {
  Emitter *emit = &lowering->emit;
  LLVMValueRef operands[] = {first, second, third};
  // Each signature needs a name of its own.
  g_autoptr(GString) name = g_string_new(SIMT_GANG_CALL_NAME);
  for (gsize i = 0; i < G_N_ELEMENTS(operands); i++) {
    if (!operands[i])
      operands[i] = LLVMGetPoison(emit->i64);
    gboolean is_pointer = LLVMGetTypeKind(LLVMTypeOf(operands[i])) == LLVMPointerTypeKind;
    operands[i] = is_pointer ? tool_generic_pointer(emit, operands[i])
                             : emit_resize(emit, emit_to_bits(emit, operands[i]), 64, FALSE);
    g_string_append(name, is_pointer ? ".p" : ".i");
  }
  return TOOL_CALL(emit, name->str, emit->i1, tool_add_site(lowering, site), operands[0],
                   operands[1], operands[2]);
}

void check_emit_guard(Emitter *emit, LLVMValueRef condition, LLVMValueRef first,
                      LLVMValueRef last) {
  LLVMValueRef next = LLVMGetNextInstruction(last);
  LLVMBasicBlockRef rest = emit_split_before(emit, first);
  LLVMBasicBlockRef sides[2] = {LLVMGetInsertBlock(emit->builder)};
  LLVMValueRef branch = LLVMBuildCondBr(emit->builder, condition, rest, rest);
  emit_split_before(emit, next);
  sides[1] = LLVMGetInsertBlock(emit->builder);
  LLVMBuildBr(emit->builder, rest);
  LLVMSetSuccessor(branch, 1, rest);
  if (!LLVMGetFirstUse(last))
    return;
  LLVMPositionBuilderBeforeInstrAndDbgRecords(emit->builder, next);
  LLVMValueRef value = LLVMBuildPhi(emit->builder, LLVMTypeOf(last), "");
  LLVMReplaceAllUsesWith(last, value);
  LLVMAddIncoming(value, (LLVMValueRef[]){LLVMConstNull(LLVMTypeOf(last)), last}, sides, 2);
}

static void add_point(Instrumenter *instrumenter, LLVMValueRef instruction,
                      CheckOperation operation, guint32 flags) {
  CheckPoint point = {.instruction = instruction,
                      .operand = -1,
                      .site = tool_locate(instrumenter->lowering, instruction)};
  point.site.operation = operation;
  point.site.flags = flags;
  g_array_append_val(instrumenter->points, point);
}

static gboolean skips_bad_accesses(const Instrumenter *instrumenter) {
  return instrumenter->lowering->hooks->reports_bad_accesses;
}

// Whether the call is of one of the device's helpers, and returns.
static gboolean has_side_effect(LLVMValueRef call) {
  const char *name = emit_callee_name(call);
  return g_str_has_prefix(name, "cpu_") && !g_str_has_prefix(name, LOWER_TOOL_PREFIX) &&
         !ir_is_pure_call(call) &&
         !LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(call)));
}

static void find_call_point(Instrumenter *instrumenter, LLVMValueRef call) {
  const char *name = emit_callee_name(call);
  SimtOperation operation = simt_operation(call);
  gboolean is_barrier = simt_is_any_barrier(operation);
  if (is_barrier || simt_is_warp_collective(operation)) {
    add_point(instrumenter, call, is_barrier ? CHECK_BARRIER : CHECK_COLLECTIVE,
              (instrumenter->is_strict ? CHECK_IS_STRICT : 0) |
                  (operation == SIMT_WARP_SYNC ? CHECK_ORDERS : 0));
    instrumenter->is_strict = FALSE;
    instrumenter->synchronizes = TRUE;
  } else if (g_str_equal(name, CHECK_MARK_STRICT)) {
    instrumenter->is_strict = TRUE;
    LLVMInstructionEraseFromParent(call);
  } else if (g_str_equal(name, CHECK_MARK_RETURN) || g_str_equal(name, SIMT_EXIT_NAME)) {
    add_point(instrumenter, call, CHECK_RETURN, 0);
  } else if (g_str_equal(name, CHECK_MARK_SCALAR)) {
    add_point(instrumenter, call, CHECK_UNSET_SCALAR, 0);
  } else if (g_str_equal(name, CHECK_MARK_ISSUE)) {
    add_point(instrumenter, call, CHECK_ISSUE, 0);
  } else if (g_str_equal(name, CHECK_MARK_ACCUMULATOR)) {
    add_point(instrumenter, call, CHECK_ACCUMULATOR, 0);
  } else if (g_str_equal(name, CHECK_MARK_PRODUCT)) {
    add_point(instrumenter, call, CHECK_UNFENCED_PRODUCT, 0);
  } else if (g_str_equal(name, "cpu_free") || g_str_equal(name, "cpu_malloc")) {
    add_point(instrumenter, call, g_str_equal(name, "cpu_free") ? CHECK_FREE : CHECK_MALLOC, 0);
  } else if (!skips_bad_accesses(instrumenter) && has_side_effect(call)) {
    add_point(instrumenter, call, CHECK_SIDE_EFFECT, 0);
  }
}

static void find_points(Instrumenter *instrumenter) {
  Emitter *emit = &instrumenter->lowering->emit;
  EMIT_EACH_INSTRUCTION (instruction, emit->module) {
    if (ir_address_operand(instruction) >= 0 || LLVMIsAMemIntrinsic(instruction) ||
        g_str_equal(emit_callee_name(instruction), CHECK_MARK_IN_FLIGHT))
      check_classify(instrumenter->lowering, instruction, instrumenter->points);
    else if (LLVMIsACallInst(instruction))
      find_call_point(instrumenter, instruction);
    else if (LLVMIsAFenceInst(instruction))
      add_point(instrumenter, instruction, CHECK_FENCE,
                (check_has_block_scope(emit, instruction) ? CHECK_IS_NARROW : 0) |
                    (ir_has_flag(instruction, PTX_PROXY_FLAG) ? CHECK_IS_PROXY : 0));
  }
  for (guint i = 0; i < instrumenter->points->len; i++) {
    const ToolSite *site = &g_array_index(instrumenter->points, CheckPoint, i).site;
    instrumenter->releases |= site->operation == CHECK_FENCE || site->flags & CHECK_RELEASES;
  }
}

static gboolean has_acquire_ordering(LLVMValueRef access) {
  LLVMAtomicOrdering ordering = check_ordering_of(access);
  return ordering > LLVMAtomicOrderingMonotonic && ordering != LLVMAtomicOrderingRelease;
}

// Emits the access's CheckLocking.
static LLVMValueRef emit_locking(Emitter *emit, const CheckPoint *point) {
  LLVMValueRef access = point->instruction;
  gboolean is_swap = LLVMIsAAtomicCmpXchgInst(access) != NULL;
  if (!(point->site.flags & CHECK_IS_TESTED) || !point->site.is_direct ||
      has_acquire_ordering(access) ||
      !(is_swap ? LLVMIsNull(LLVMGetOperand(access, 1))
                : LLVMIsAAtomicRMWInst(access) &&
                      LLVMGetAtomicRMWBinOp(access) == LLVMAtomicRMWBinOpXchg))
    return emit_i64(emit, CHECK_IS_NO_LOCK);
  LLVMValueRef old = emit_to_bits(emit, is_swap ? emit_extract(emit, access, 0) : access);
  LLVMValueRef stored = emit_to_bits(emit, LLVMGetOperand(access, is_swap ? 2 : 1));
  // An exchange that finds another value may be reading a signal, and then it does acquire.
  LLVMValueRef is_busy =
      is_swap ? LLVMConstAllOnes(emit->i1) : emit_icmp(emit, LLVMIntEQ, old, stored);
  LLVMValueRef none = emit_i64(emit, CHECK_IS_NO_LOCK);
  LLVMValueRef outcome = emit_select(
      emit, LLVMBuildIsNull(emit->builder, old, ""), emit_i64(emit, CHECK_LOCK_IS_TAKEN),
      emit_select(emit, is_busy, emit_i64(emit, CHECK_LOCK_IS_BUSY), none));
  return emit_select(emit, LLVMBuildIsNull(emit->builder, stored, ""), none, outcome);
}

static void emit_acquire(const Instrumenter *instrumenter, const CheckPoint *point) {
  Emitter *emit = &instrumenter->lowering->emit;
  ToolSite site = point->site;
  gboolean reads =
      site.flags & CHECK_IS_OPERATION || (!check_writes(site.kind) && site.kind != CHECK_READ);
  if (!instrumenter->releases || !reads ||
      check_ordering_of(point->instruction) == LLVMAtomicOrderingRelease ||
      !(LLVMGetFirstUse(point->instruction) || has_acquire_ordering(point->instruction)))
    return;
  emit_after(emit, point->instruction);
  site.operation = CHECK_ACQUIRE;
  check_emit_call(instrumenter->lowering, site, check_pointer(point), emit_locking(emit, point),
                  NULL);
}

static LLVMValueRef emit_check(const Instrumenter *instrumenter, const CheckPoint *point,
                               LLVMValueRef third) {
  return check_emit_call(instrumenter->lowering, point->site, check_pointer(point),
                         tool_base_pointer(check_pointer(point)), third);
}

static void instrument_access(const Instrumenter *instrumenter, const CheckPoint *point) {
  Emitter *emit = &instrumenter->lowering->emit;
  LLVMValueRef access = point->instruction;
  LLVMValueRef is_valid = emit_check(
      instrumenter, point, point->site.flags & CHECK_HAS_VALUE ? LLVMGetOperand(access, 0) : NULL);
  emit_acquire(instrumenter, point);
  if (!skips_bad_accesses(instrumenter))
    return;
  LLVMSetAlignment(access, point->site.alignment);
  if (!LLVMIsAAtomicCmpXchgInst(access)) {
    check_emit_guard(emit, is_valid, access, access);
    return;
  }
  // A branch would hide from the wide engine that a loop only retries a compare-and-swap.
  emit_before(emit, access);
  LLVMValueRef spare = emit_variable_with(emit, LLVMGetOperand(access, 1));
  LLVMSetOperand(
      access, 0,
      emit_select(emit, is_valid, tool_generic_pointer(emit, check_pointer(point)), spare));
}

// `points` has the copy's read, its write, or both.
static void instrument_copy(const Instrumenter *instrumenter, CheckPoint *points, guint count) {
  Emitter *emit = &instrumenter->lowering->emit;
  LLVMValueRef call = points->instruction, first = LLVMGetPreviousInstruction(call);
  if (!first || simt_operation(first) != SIMT_COPY_TOGETHER)
    first = call;
  emit_before(emit, first);
  LLVMValueRef is_valid = LLVMConstAllOnes(emit->i1);
  for (guint i = 0; i < count; i++) {
    ToolSite *site = &points[i].site;
    LLVMValueRef third = site->operation == CHECK_RANGE ? LLVMGetOperand(call, 2) : NULL;
    if (i && !third && site->kind == CHECK_WRITE && site->size <= LARGEST_COMPARED_COPY) {
      site->flags |= CHECK_HAS_SOURCE;
      third = check_pointer(points);
    }
    is_valid = emit_op(emit, LLVMAnd, emit_check(instrumenter, &points[i], third), is_valid);
  }
  if (skips_bad_accesses(instrumenter))
    check_emit_guard(emit, is_valid, first, call);
}

static void instrument_scalar_use(Lowering *lowering, CheckPoint *point) {
  Emitter *emit = &lowering->emit;
  LLVMValueRef mark = point->instruction;
  if (LLVMGetOperand(mark, 0) == emit_i32(emit, TRUE))
    return;
  point->site.constant = LLVMConstIntGetZExtValue(LLVMGetOperand(mark, 1));
  LLVMValueRef is_unset = LLVMBuildIsNull(emit->builder, LLVMGetOperand(mark, 0), "");
  LLVMValueRef call = check_emit_call(lowering, point->site, NULL, NULL, NULL);
  check_emit_guard(emit, is_unset, call, call);
}

// The sites that follow stand for the ranges that native code reports (asynchronous.c).
static void instrument_issue(Lowering *lowering, ToolSite site) {
  check_emit_call(lowering, site, NULL, NULL, NULL);
  site.alignment = 1;
  site.flags = CHECK_MAY_BE_GLOBAL;
  for (CheckIssueSite use = CHECK_ISSUE_READS; use <= CHECK_ISSUE_REDUCES; use++) {
    site.operation = use == CHECK_ISSUE_WRITES ? CHECK_ASYNCHRONOUS_COPY : CHECK_RANGE;
    site.kind = use == CHECK_ISSUE_READS    ? CHECK_READ
                : use == CHECK_ISSUE_WRITES ? CHECK_WRITE
                                            : CHECK_ATOMIC_WRITE;
    tool_add_site(lowering, site);
  }
}

static void instrument_other(const Instrumenter *instrumenter, CheckPoint *point) {
  Lowering *lowering = instrumenter->lowering;
  Emitter *emit = &lowering->emit;
  LLVMValueRef instruction = point->instruction;
  switch (point->site.operation) {
  case CHECK_ASYNCHRONOUS_COPY:
    emit_check(instrumenter, point, NULL);
    break;
  case CHECK_COLLECTIVE:
    check_emit_call(lowering, point->site, LLVMGetOperand(instruction, 0),
                    point->site.flags & CHECK_IS_STRICT ? LLVMGetOperand(instruction, 2) : NULL,
                    NULL);
    break;
  case CHECK_UNSET_SCALAR:
    instrument_scalar_use(lowering, point);
    break;
  case CHECK_ISSUE:
    instrument_issue(lowering, point->site);
    break;
  case CHECK_ACCUMULATOR:
  case CHECK_UNFENCED_PRODUCT: {
    LLVMValueRef call = check_emit_call(lowering, point->site, NULL, NULL, NULL);
    check_emit_guard(emit, LLVMGetOperand(instruction, 0), call, call);
    break;
  }
  case CHECK_MALLOC:
    emit_after(emit, instruction);
    check_emit_call(lowering, point->site, instruction, NULL, NULL);
    break;
  case CHECK_FREE: {
    // Of the threads that free one pointer only the first may, so their operands must differ.
    LLVMValueRef thread = emit_i32(emit, 0);
    for (guint axis = 0; axis < 3; axis++)
      thread = emit_op(emit, LLVMAdd, emit_op_n(emit, LLVMMul, thread, CPU_MAX_BLOCK_THREADS),
                       emit_call(emit, simt_declare(emit->module, SIMT_THREAD_X + axis), NULL));
    LLVMValueRef is_valid =
        check_emit_call(lowering, point->site, LLVMGetOperand(instruction, 1), thread, NULL);
    if (skips_bad_accesses(instrumenter))
      check_emit_guard(emit, is_valid, instruction, instruction);
    break;
  }
  default:
    if (point->site.operation != CHECK_RETURN || instrumenter->synchronizes)
      check_emit_call(lowering, point->site, NULL, NULL, NULL);
  }
  if (g_str_has_prefix(emit_callee_name(instruction), LOWER_TOOL_PREFIX))
    LLVMInstructionEraseFromParent(instruction);
}

static void instrument_start(Lowering *lowering) {
  Emitter *emit = &lowering->emit;
  LLVMValueRef first = LLVMGetFirstInstruction(
      LLVMGetEntryBasicBlock(LLVMGetNamedFunction(emit->module, SIMT_KERNEL_NAME)));
  emit_before(emit, first);
  LLVMValueRef index[3];
  for (guint axis = 0; axis < 3; axis++)
    index[axis] = emit_call(emit, simt_declare(emit->module, SIMT_BLOCK_X + axis), NULL);
  check_emit_call(lowering, (ToolSite){.operation = CHECK_BLOCK}, index[0], index[1], index[2]);
}

// Splitting the entry block must not leave a local variable outside it.
static void gather_variables(Emitter *emit, LLVMValueRef function) {
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
  LLVMValueRef first_other = NULL;
  IR_EACH_INSTRUCTION (instruction, entry) {
    if (emit_static_alloca_size(emit, instruction) < 0) {
      first_other = first_other ? first_other : instruction;
    } else if (first_other) {
      LLVMInstructionRemoveFromParent(instruction);
      emit_before(emit, first_other);
      LLVMInsertIntoBuilder(emit->builder, instruction);
    }
  }
}

// Code that checks a few blocks must be quick to build, and its size must be known in advance.
static void keep_loops_rolled(Emitter *emit) {
  EMIT_EACH_INSTRUCTION (instruction, emit->module)
    if (ir_has_flag(instruction, "llvm.loop"))
      emit_loop_hint(emit, instruction, "llvm.loop.unroll.disable");
}

gboolean check_instrument(Lowering *lowering) {
  Emitter *emit = &lowering->emit;
  if (!ir_run_passes(emit->module, "function(dce)", NULL, lowering->error))
    return FALSE;
  IR_EACH_FUNCTION (function, emit->module)
    if (!LLVMIsDeclaration(function))
      gather_variables(emit, function);
  g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(CheckPoint));
  Instrumenter instrumenter = {.lowering = lowering, .points = points};
  find_points(&instrumenter);
  check_find_lone_accesses(emit->module, points);
  check_instrument_locals(lowering, points);
  for (guint i = 0; i < points->len; i++) {
    CheckPoint *point = &g_array_index(points, CheckPoint, i);
    if (!point->instruction)
      continue;
    emit_before(emit, point->instruction);
    if (LLVMIsAMemIntrinsic(point->instruction)) {
      guint count = i + 1 < points->len && point[1].instruction == point->instruction ? 2 : 1;
      instrument_copy(&instrumenter, point, count);
      i += count - 1;
    } else if (point->site.operation == CHECK_ACCESS) {
      instrument_access(&instrumenter, point);
    } else {
      instrument_other(&instrumenter, point);
    }
  }
  instrument_start(lowering);
  if (!skips_bad_accesses(&instrumenter))
    keep_loops_rolled(emit);
  return TRUE;
}
