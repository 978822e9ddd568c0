// The checker's last pass. It inserts a call before each access, barrier, collective and fence, and
// enlarges each local variable to hold its initialisation flags and a gap. Sites are numbered in
// program order.
#include "device/tools/check/private.h"

#include <llvm-c/DebugInfo.h>

enum { LOCAL_GAP = 32, DEEPEST_SEARCH = 6 };

typedef gboolean (*UseTest)(LLVMValueRef user, LLVMValueRef value);

static gboolean forwards_value(LLVMValueRef user) {
  return LLVMIsAPHINode(user) || LLVMIsACastInst(user) || LLVMIsAFreezeInst(user) ||
         LLVMIsAInsertValueInst(user) || LLVMIsAExtractValueInst(user);
}

// Whether the test holds for some use of the value, or of a copy of it.
static gboolean has_use(LLVMValueRef value, UseTest test, int depth) {
  IR_EACH_USE (use, value) {
    LLVMValueRef user = LLVMGetUser(use);
    if (forwards_value(user) ? depth < DEEPEST_SEARCH && has_use(user, test, depth + 1)
                             : test(user, value))
      return TRUE;
  }
  return FALSE;
}

static gboolean does_more_than_store(LLVMValueRef user, LLVMValueRef value) {
  return !LLVMIsAStoreInst(user) || LLVMGetOperand(user, 0) != value;
}

static gboolean expects_in_swap(LLVMValueRef user, LLVMValueRef value) {
  return LLVMIsAAtomicCmpXchgInst(user) && LLVMGetOperand(user, 1) == value;
}

static gboolean does_more_than_compare(LLVMValueRef user, G_GNUC_UNUSED LLVMValueRef value) {
  return !LLVMIsACmpInst(user);
}

// Whether an atomic operation on the same address comes straight after the load's block.
static gboolean precedes_atomic(LLVMValueRef load) {
  LLVMValueRef end = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(load));
  for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++)
    IR_EACH_INSTRUCTION (next, LLVMGetSuccessor(end, i))
      if ((LLVMIsAAtomicRMWInst(next) || LLVMIsAAtomicCmpXchgInst(next)) &&
          LLVMGetOperand(next, 0) == LLVMGetOperand(load, 0))
        return TRUE;
  return FALSE;
}

// Whether the load is the first guess of an atomicCAS loop, as in the programming guide, or a test
// that avoids an unnecessary atomic operation. A stale value is harmless in both cases.
static gboolean is_guess(LLVMValueRef load) {
  return has_use(load, expects_in_swap, 0) ||
         (!has_use(load, does_more_than_compare, 0) && precedes_atomic(load));
}

// Whether the load only preserves the other bits of a word while a bit-field is assigned.
static gboolean keeps_bits(LLVMValueRef load) {
  LLVMValueRef value = load;
  for (int step = 0; step < 3 && LLVMGetFirstUse(value); step++) {
    LLVMValueRef user = LLVMGetUser(LLVMGetFirstUse(value));
    if (step && LLVMIsAStoreInst(user))
      return LLVMGetOperand(user, 1) == LLVMGetOperand(load, 0);
    if (LLVMGetInstructionOpcode(user) != (step ? LLVMOr : LLVMAnd) ||
        (!step && !LLVMIsAConstantInt(LLVMGetOperand(user, 1))))
      return FALSE;
    value = user;
  }
  return FALSE;
}

static gboolean derives_from_load(LLVMValueRef value, LLVMValueRef pointer, int depth) {
  if (LLVMIsALoadInst(value)) {
    // The load comes earlier, so its address has already been replaced by the result of its check.
    LLVMValueRef check = LLVMGetOperand(value, 0);
    return g_str_equal(emit_callee_name(check), "cpu_tool_access") &&
           LLVMGetOperand(check, 2) == pointer;
  }
  if (depth == DEEPEST_SEARCH || !(LLVMIsABinaryOperator(value) || LLVMIsACastInst(value)))
    return FALSE;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (derives_from_load(LLVMGetOperand(value, i), pointer, depth + 1))
      return TRUE;
  return FALSE;
}

static gboolean is_from_copy(LLVMValueRef instruction) {
  return LLVMGetDebugLocColumn(instruction) == CHECK_COPY_COLUMN;
}

static LLVMAtomicOrdering ordering_of(LLVMValueRef access) {
  return LLVMIsAAtomicCmpXchgInst(access) ? LLVMGetCmpXchgSuccessOrdering(access)
                                          : LLVMGetOrdering(access);
}

static gboolean is_scalar(LLVMTypeRef type) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind && kind != LLVMVectorTypeKind;
}

static void classify(ToolSite *site, LLVMValueRef access) {
  gboolean is_atomic = ordering_of(access) || LLVMGetVolatile(access);
  if (LLVMIsALoadInst(access)) {
    site->kind = is_atomic || is_guess(access) ? CHECK_ATOMIC_READ : CHECK_READ;
    site->flags = keeps_bits(access) ? 0 : CHECK_READS;
    // A library may copy a struct one word at a time, including its padding.
    if (!site->is_direct || (is_from_copy(access) && !has_use(access, does_more_than_store, 0)))
      site->flags |= CHECK_MAY_PAD | CHECK_IS_PIECE;
    else if (is_from_copy(access) || !is_scalar(LLVMTypeOf(access)))
      site->flags |= CHECK_MAY_PAD;
  } else if (!LLVMIsAStoreInst(access)) {
    gboolean only_writes = LLVMIsAAtomicRMWInst(access) && !LLVMGetFirstUse(access) &&
                           LLVMGetAtomicRMWBinOp(access) == LLVMAtomicRMWBinOpXchg;
    site->kind = CHECK_ATOMIC_WRITE;
    site->flags = CHECK_IS_OPERATION | (only_writes ? 0 : CHECK_READS);
  } else if (!is_atomic) {
    site->kind = CHECK_WRITE;
  } else {
    site->kind = !ordering_of(access) &&
                         derives_from_load(LLVMGetOperand(access, 0), LLVMGetOperand(access, 1), 0)
                     ? CHECK_VOLATILE_UPDATE
                     : CHECK_ATOMIC_WRITE;
  }
  if (ordering_of(access) >= LLVMAtomicOrderingRelease)
    site->flags |= CHECK_RELEASES;
}

// The bits that a store writes, or NULL if they do not fit in a register.
static LLVMValueRef stored_bits(Emitter *emit, LLVMValueRef store, guint32 size) {
  LLVMValueRef value = LLVMGetOperand(store, 0);
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
  if (size > sizeof(guint64) || !is_scalar(LLVMTypeOf(value)))
    return NULL;
  if (kind == LLVMPointerTypeKind)
    return LLVMGetPointerAddressSpace(LLVMTypeOf(value))
               ? NULL
               : LLVMBuildPtrToInt(emit->builder, value, emit->i64, "");
  if (kind != LLVMIntegerTypeKind)
    value = emit_to_bits(emit, value);
  return LLVMBuildZExt(emit->builder, value, emit->i64, "");
}

static void instrument_access(Lowering *lowering, LLVMValueRef access, int operand) {
  Emitter *emit = &lowering->emit;
  ToolSite site = tool_locate(lowering, access);
  classify(&site, access);
  site.size = ir_access_size(access);
  site.alignment = MIN(LLVMGetAlignment(access), TOOL_WIDEST_ACCESS);
  LLVMValueRef pointer = LLVMGetOperand(access, operand), base = tool_base_pointer(pointer);
  if (!site.size || base == LLVMGetParam(LLVMGetNamedFunction(emit->module, SIMT_KERNEL_NAME), 0))
    return;
  LLVMValueRef value = site.kind == CHECK_WRITE ? stored_bits(emit, access, site.size) : NULL;
  site.flags |= value ? CHECK_HAS_VALUE : 0;
  gboolean acquires =
      (site.kind == CHECK_ATOMIC_READ || site.flags & CHECK_IS_OPERATION) &&
      ordering_of(access) != LLVMAtomicOrderingRelease &&
      (LLVMGetFirstUse(access) || ordering_of(access) > LLVMAtomicOrderingMonotonic);
  pointer = TOOL_CALL(emit, "cpu_tool_access", emit->pointer, tool_add_site(lowering, site),
                      tool_generic_pointer(emit, pointer), tool_generic_pointer(emit, base),
                      value ? value : emit_i64(emit, 0));
  LLVMSetOperand(access, operand, pointer);
  LLVMSetAlignment(access, site.alignment);
  if (acquires) {
    emit_after(emit, access);
    TOOL_CALL(emit, "cpu_tool_acquire", emit->none, pointer);
  }
}

// Emits the check of one side of a memory intrinsic. The result is the size, or 0 if the range is
// invalid.
static LLVMValueRef check_range(Lowering *lowering, LLVMValueRef call, unsigned operand,
                                ToolSite site, LLVMValueRef size, LLVMValueRef from) {
  Emitter *emit = &lowering->emit;
  LLVMValueRef pointer = LLVMGetOperand(call, operand);
  site.alignment = MIN(tool_argument_alignment(call, operand), TOOL_WIDEST_ACCESS);
  return TOOL_CALL(emit, "cpu_tool_range", emit->i64, tool_add_site(lowering, site),
                   tool_generic_pointer(emit, pointer),
                   tool_generic_pointer(emit, tool_base_pointer(pointer)), size, from);
}

// Checking a write also performs it, so lanes that copy together must all have read their source
// before any write is checked. This copies the source to a buffer, and returns the buffer.
static LLVMValueRef read_ahead(Emitter *emit, LLVMValueRef marker, LLVMValueRef call,
                               LLVMValueRef from, LLVMValueRef size) {
  emit_at_entry(emit, LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
  LLVMValueRef buffer =
      LLVMBuildArrayAlloca(emit->builder, emit->i8, LLVMGetOperand(marker, 0), "");
  emit_before(emit, call);
  LLVMBuildMemCpy(emit->builder, buffer, 1, from, 1, size);
  emit_call(emit, simt_declare(emit->module, SIMT_CONVERGE), NULL);
  LLVMInstructionEraseFromParent(marker);
  return buffer;
}

static void instrument_intrinsic(Lowering *lowering, LLVMValueRef call) {
  Emitter *emit = &lowering->emit;
  LLVMBuilderRef builder = emit->builder;
  LLVMValueRef before = LLVMGetPreviousInstruction(call);
  LLVMValueRef to = tool_generic_pointer(emit, LLVMGetOperand(call, 0)),
               none = LLVMConstNull(emit->pointer);
  LLVMValueRef size = LLVMBuildZExt(builder, LLVMGetOperand(call, 2), emit->i64, "");
  ToolSite read = tool_locate(lowering, call), write = read;
  write.kind = LLVMIsNull(LLVMGetOperand(call, 3)) ? CHECK_WRITE : CHECK_ATOMIC_WRITE;
  if (LLVMIsAMemSetInst(call)) {
    LLVMBuildMemSet(builder, to, LLVMGetOperand(call, 1),
                    check_range(lowering, call, 0, write, size, none), 1);
  } else {
    read.kind = write.kind == CHECK_WRITE ? CHECK_READ : CHECK_ATOMIC_READ;
    read.flags = CHECK_READS | CHECK_MAY_PAD;
    if (LLVMIsAAllocaInst(tool_base_pointer(LLVMGetOperand(call, 0))))
      read.flags |= CHECK_IS_PIECE;
    LLVMValueRef from = tool_generic_pointer(emit, LLVMGetOperand(call, 1));
    LLVMValueRef readable = check_range(lowering, call, 1, read, size, none);
    if (before && simt_operation(before) == SIMT_COPY_TOGETHER)
      from = read_ahead(emit, before, call, from, readable);
    LLVMValueRef source =
        LLVMBuildSelect(builder, LLVMBuildIsNull(builder, readable, ""), none, from, "");
    LLVMValueRef writable =
        check_range(lowering, call, 0, write, size, write.kind == CHECK_WRITE ? source : none);
    LLVMBuildMemMove(builder, to, 1, from, 1, LLVMBuildAnd(builder, readable, writable, ""));
  }
  LLVMInstructionEraseFromParent(call);
}

static void instrument_alloca(Emitter *emit, LLVMValueRef variable) {
  LLVMBuilderRef builder = emit->builder;
  LLVMValueRef size =
      LLVMBuildMul(builder, LLVMBuildZExt(builder, LLVMGetOperand(variable, 0), emit->i64, ""),
                   emit_i64(emit, emit_size_of(emit, LLVMGetAllocatedType(variable))), "");
  LLVMValueRef padded_size =
      LLVMBuildAdd(builder, LLVMBuildAdd(builder, size, size, ""), emit_i64(emit, LOCAL_GAP), "");
  LLVMValueRef padded = LLVMBuildArrayAlloca(builder, emit->i8, padded_size, "");
  // On a GPU a local variable is usually in registers, where no access is misaligned.
  LLVMSetAlignment(padded, MAX(LLVMGetAlignment(variable), TOOL_WIDEST_ACCESS));
  TOOL_CALL(emit, "cpu_tool_local", emit->none, padded, size);
  emit_replace(variable, padded);
}

static LLVMValueRef site_with(Lowering *lowering, LLVMValueRef instruction, guint32 flags) {
  ToolSite site = tool_locate(lowering, instruction);
  site.flags = flags;
  return tool_add_site(lowering, site);
}

static void instrument_call(Lowering *lowering, LLVMValueRef call) {
  Emitter *emit = &lowering->emit;
  const char *name = emit_callee_name(call);
  SimtOperation operation = simt_operation(call);
  if (simt_is_barrier(operation) || simt_is_warp_collective(operation) ||
      g_str_equal(name, SIMT_NAMED_BARRIER_NAME)) {
    TOOL_CALL(emit, "cpu_tool_sync", emit->none, site_with(lowering, call, 0));
  } else if (g_str_equal(name, SIMT_EXIT_NAME)) {
    TOOL_CALL(emit, "cpu_tool_return", emit->none, emit_i32(emit, 0));
  } else if (g_str_equal(name, "cpu_tool_variable") &&
             LLVMGetOperand(call, 2) == emit_i32(emit, TRUE)) {
    LLVMInstructionEraseFromParent(call);
  } else if (g_str_equal(name, "cpu_tool_variable") || g_str_equal(name, "cpu_tool_declare")) {
    LLVMSetOperand(call, 1, site_with(lowering, call, CHECK_IS_ARRAY));
  } else if (g_str_has_prefix(name, "llvm.lifetime.")) {
    if (strstr(name, ".start"))
      TOOL_CALL(emit, "cpu_tool_declare", emit->none, site_with(lowering, call, 0),
                LLVMGetOperand(call, 0));
    LLVMInstructionEraseFromParent(call);
  } else if (g_str_equal(name, "cpu_free")) {
    LLVMSetOperand(call, 1,
                   TOOL_CALL(emit, "cpu_tool_free", emit->pointer, site_with(lowering, call, 0),
                             LLVMGetOperand(call, 1)));
  } else if (g_str_equal(name, "cpu_malloc")) {
    emit_after(emit, call);
    TOOL_CALL(emit, "cpu_tool_malloc", emit->none, site_with(lowering, call, 0), call);
  }
}

static gboolean is_for_block(Emitter *emit, LLVMValueRef fence) {
  return LLVMIsAtomicSingleThread(fence) ||
         LLVMGetAtomicSyncScopeID(fence) ==
             LLVMGetSyncScopeID(emit->context, "block", strlen("block"));
}

gboolean check_instrument(Lowering *lowering) {
  Emitter *emit = &lowering->emit;
  if (!ir_run_passes(emit->module, "function(dce)", NULL, lowering->error))
    return FALSE;
  g_autoptr(GPtrArray) instructions = g_ptr_array_new();
  EMIT_EACH_INSTRUCTION (instruction, emit->module)
    g_ptr_array_add(instructions, instruction);
  for (guint i = 0; i < instructions->len; i++) {
    LLVMValueRef instruction = instructions->pdata[i];
    emit_before(emit, instruction);
    if (ir_address_operand(instruction) >= 0)
      instrument_access(lowering, instruction, ir_address_operand(instruction));
    else if (LLVMIsAMemIntrinsic(instruction))
      instrument_intrinsic(lowering, instruction);
    else if (LLVMIsAAllocaInst(instruction))
      instrument_alloca(emit, instruction);
    else if (LLVMIsACallInst(instruction))
      instrument_call(lowering, instruction);
    else if (LLVMIsAFenceInst(instruction))
      TOOL_CALL(
          emit, "cpu_tool_fence", emit->none,
          site_with(lowering, instruction, is_for_block(emit, instruction) ? CHECK_IS_NARROW : 0));
  }
  return TRUE;
}
