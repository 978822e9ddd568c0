// Completes the lowering of asynchronous copies (device/ptx/operations.h), which needs the whole
// kernel. Native code keeps the copies that are in flight, and normally also moves their bytes. A
// tool has to see those accesses, so under a tool the kernel makes those of cp.async itself after
// each wait.
#include "device/ptx/operations.h"
#include "device/simt/lower/passes.h"

#include <llvm-c/DebugInfo.h>

// void (ptr destination, i32 bytes). A tool that declares it is told of each copy that is issued.
#define IN_FLIGHT_NAME LOWER_TOOL_PREFIX "in_flight"
// void (). The same for each bulk copy and wgmma, whose accesses go to a CpuAsyncObserver.
#define ISSUE_NAME LOWER_TOOL_PREFIX "issue"

// The copies of one kind that have one source location.
typedef struct {
  PtxCopy copy;
  LLVMValueRef function;
  LLVMMetadataRef location;
} Site;

static LLVMValueRef function_of(LLVMValueRef instruction) {
  return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

static PtxCopy find_site(GArray *sites, LLVMValueRef call) {
  Site site = {.copy.bits = LLVMConstIntGetZExtValue(LLVMGetOperand(call, 3)),
               .function = function_of(call),
               .location = LLVMInstructionGetDebugLoc(call)};
  for (guint i = 0; i < sites->len; i++) {
    const Site *known = &g_array_index(sites, Site, i);
    site.copy.site = known->copy.site;
    if (known->copy.bits == site.copy.bits && known->function == site.function &&
        known->location == site.location)
      return site.copy;
  }
  site.copy.site = sites->len + 1;
  g_array_append_val(sites, site);
  return site.copy;
}

static void describe_copy(Emitter *emit, GArray *sites, LLVMValueRef call) {
  PtxCopy copy = find_site(sites, call);
  LLVMSetOperand(call, 3, emit_i32(emit, copy.bits));
  emit_before(emit, call);
  if (LLVMGetNamedFunction(emit->module, IN_FLIGHT_NAME))
    EMIT_CALL(emit, IN_FLIGHT_NAME, emit->none, LLVMGetOperand(call, 0), emit_i32(emit, copy.size));
}

// A cp.async that reads less than its size fills the rest with zeros.
static void move_bytes(Emitter *emit, PtxCopy copy, LLVMValueRef to, LLVMValueRef from,
                       LLVMValueRef bytes) {
  LLVMValueRef size = emit_i32(emit, copy.size);
  EmitIf is_whole = emit_if(emit, emit_icmp(emit, LLVMIntUGE, bytes, size));
  LLVMBuildMemCpy(emit->builder, to, copy.size, from, copy.size, size);
  emit_else(emit, &is_whole);
  LLVMBuildMemSet(emit->builder, to, emit_integer(emit, 8, 0), size, copy.size);
  LLVMBuildMemCpy(emit->builder, to, 1, from, 1, bytes);
  emit_end_if(emit, &is_whole);
}

static LLVMValueRef get_pointer(Emitter *emit, guint number) {
  LLVMValueRef address = EMIT_CALL(emit, PTX_GET_NAME "64", emit->i64, emit_i32(emit, number));
  return LLVMBuildIntToPtr(emit->builder, address, emit->pointer, "");
}

// Emits a loop that makes the accesses of each completed copy, with the copy's own source location.
// A location is valid only in its own function, so a copy from another one gets that of the wait.
static void land_copies(Emitter *emit, const GArray *sites, LLVMValueRef call) {
  LLVMMetadataRef wait = LLVMInstructionGetDebugLoc(call);
  LLVMBasicBlockRef rest = emit_split_before(emit, call);
  LLVMSetCurrentDebugLocation2(emit->builder, wait);
  LLVMBasicBlockRef loop = emit_loop(emit);
  LLVMValueRef taken = emit_named_call(emit, PTX_COPY_NAME ".take", emit->i32, NULL, 0);
  LLVMValueRef to = get_pointer(emit, 0), from = get_pointer(emit, 1);
  LLVMValueRef bytes = EMIT_CALL(emit, PTX_GET_NAME "32", emit->i32, emit_i32(emit, 0));
  for (guint i = 0; i < sites->len; i++) {
    const Site *site = &g_array_index(sites, Site, i);
    EmitIf is_here = emit_if(emit, emit_icmp_n(emit, LLVMIntEQ, taken, site->copy.bits));
    if (site->function == function_of(call) && site->location)
      LLVMSetCurrentDebugLocation2(emit->builder, site->location);
    move_bytes(emit, site->copy, to, from, bytes);
    LLVMSetCurrentDebugLocation2(emit->builder, wait);
    emit_end_if(emit, &is_here);
  }
  emit_end_loop(emit, loop, emit_icmp_n(emit, LLVMIntNE, taken, 0));
  emit_fall_into(emit, rest);
}

// A bulk copy to global memory is complete by the end of the kernel, even if no thread waits for
// it.
static void wait_for_stores(Emitter *emit) {
  LLVMValueRef completion = emit_i32(emit, PTX_BULK_GROUP);
  EMIT_CALL(emit, PTX_COMMIT_NAME, emit->none, completion);
  EMIT_CALL(emit, PTX_WAIT_NAME, emit->none, completion, emit_i32(emit, 0));
}

static void leave_cluster(Emitter *emit) {
  emit_named_call(emit, "ptx.cluster.leave", emit->none, NULL, 0);
}

gboolean lower_ends_thread(LLVMValueRef instruction) {
  return LLVMIsAReturnInst(instruction)
             ? g_str_equal(ir_name(function_of(instruction)), SIMT_KERNEL_NAME)
             : g_str_equal(emit_callee_name(instruction), "llvm.nvvm.exit");
}

static void emit_at_exits(Emitter *emit, void (*emit_code)(Emitter *emit)) {
  EMIT_EACH_INSTRUCTION (instruction, emit->module) {
    if (lower_ends_thread(instruction)) {
      emit_before(emit, instruction);
      emit_code(emit);
    }
  }
}

gboolean lower_is_called(const Emitter *emit, const char *name) {
  LLVMValueRef function = LLVMGetNamedFunction(emit->module, name);
  return function && LLVMGetFirstUse(function);
}

static void remove_calls(Emitter *emit, const char *name) {
  if (lower_is_called(emit, name))
    EMIT_EACH_CALL (call, LLVMGetNamedFunction(emit->module, name))
      emit_replace(call, emit_i64(emit, 0));
}

// Tells a tool of each instruction whose accesses native code makes, and finds what those need.
static void describe_native_accesses(Lowering *lowering) {
  Emitter *emit = &lowering->emit;
  gboolean stores = FALSE;
  EMIT_EACH_INSTRUCTION (call, emit->module) {
    gboolean is_bulk = g_str_equal(emit_callee_name(call), PTX_BULK_NAME);
    if (!is_bulk && !g_str_equal(emit_callee_name(call), PTX_WARPGROUP_NAME))
      continue;
    PtxBulk copy = {.bits = is_bulk ? LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0)) : 0};
    stores |= copy.kind == PTX_BULK_STORE;
    lowering->kernel->may_swizzle |= !is_bulk || copy.axes;
    emit_before(emit, call);
    if (LLVMGetNamedFunction(emit->module, ISSUE_NAME))
      emit_named_call(emit, ISSUE_NAME, emit->none, NULL, 0);
  }
  if (stores)
    emit_at_exits(emit, wait_for_stores);
}

// A thread that exits counts as having arrived at the cluster's barrier.
static void describe_cluster_barrier(Lowering *lowering) {
  IR_EACH_FUNCTION (function, lowering->emit.module)
    lowering->kernel->has_cluster_barrier |=
        g_str_has_prefix(ir_name(function), "llvm.nvvm.barrier.cluster.") &&
        LLVMGetFirstUse(function);
  if (lowering->kernel->has_cluster_barrier)
    emit_at_exits(&lowering->emit, leave_cluster);
}

gboolean lower_copies(Lowering *lowering) {
  Emitter *emit = &lowering->emit;
  gboolean is_tracked =
      lower_is_called(emit, PTX_TRACK_NAME) || lower_is_called(emit, PTX_BULK_NAME);
  gboolean has_copies = lower_is_called(emit, PTX_COPY_NAME);
  if (lower_is_called(emit, PTX_BULK_NAME) || lower_is_called(emit, PTX_WARPGROUP_NAME))
    describe_native_accesses(lowering);
  describe_cluster_barrier(lowering);
  remove_calls(emit, PTX_WARPGROUP_FENCE_NAME);
  if (!is_tracked)
    remove_calls(emit, PTX_FORGET_NAME);
  if (is_tracked || has_copies || lower_is_called(emit, PTX_WARPGROUP_NAME) ||
      lower_is_called(emit, PTX_SETTLE_NAME) || lowering->kernel->has_cluster_barrier) {
    emit_at_entry(emit, LLVMGetNamedFunction(emit->module, SIMT_KERNEL_NAME));
    EMIT_CALL(emit, PTX_COPY_NAME ".begin", emit->none, emit_i32(emit, lowering->hooks != NULL));
  } else {
    remove_calls(emit, PTX_COMMIT_NAME);
    remove_calls(emit, PTX_WAIT_NAME);
  }
  g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(Site));
  if (has_copies)
    EMIT_EACH_CALL (call, LLVMGetNamedFunction(emit->module, PTX_COPY_NAME))
      describe_copy(emit, sites, call);
  if (has_copies && lowering->hooks && lower_is_called(emit, PTX_LAND_NAME))
    EMIT_EACH_CALL (call, LLVMGetNamedFunction(emit->module, PTX_LAND_NAME))
      land_copies(emit, sites, call);
  remove_calls(emit, PTX_LAND_NAME);
  return TRUE;
}
