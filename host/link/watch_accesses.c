// Makes code tell an observer which memory it reads and writes, whenever the observer asks for
// that.
//
// The pass runs after the optimiser, so loops are vectorised as usual. The accesses between two
// calls share one test of the observer's flags, which comes after the last of them. Even that test
// can slow a tight loop by a fifth, so the observer may do with only the first and last iterations
// of such a loop, which are reported after it. The code has no absolute address, so it can be
// cached.
#include "base/ir/emit.h"
#include "host/link/private.h"

#include <llvm-c/DebugInfo.h>

// The stack, and variables of less than this size, are taken to be the host's alone.
enum { SMALL_VARIABLE_BYTES = 4096, ODDS_AGAINST_WATCHING = 100000 };
// An address in a loop is worked out again through at most this many levels of instructions.
enum { MOST_ADDRESS_DEPTH = 5 };

typedef struct {
  LLVMValueRef instruction, address;
  LLVMValueRef size, count; // The count may be NULL, for 1.
  gboolean is_write;
} Access;

typedef struct {
  Emitter emit;
  const ExecutorWatch *watch;
  ExecutorWatching watching;
  GHashTable *idle;  // Instructions that need no report, or NULL.
  GArray *pending;   // The Accesses since the last test.
  GHashTable *sites; // A debug location or an instruction → the variable that stands for it.
} Pass;

// The arguments of a library function are numbered from 1 here, and 0 means none.
static const struct {
  const char *name;
  unsigned written, read[2], size, count;
} library_functions[] = {
    {.name = "memcpy", .written = 1, .read = {2}, .size = 3},
    {.name = "memmove", .written = 1, .read = {2}, .size = 3},
    {.name = "memset", .written = 1, .size = 3},
    {.name = "memcmp", .read = {1, 2}, .size = 3},
    {.name = "bcmp", .read = {1, 2}, .size = 3},
    {.name = "fread", .written = 1, .size = 2, .count = 3},
    {.name = "fwrite", .read = {1}, .size = 2, .count = 3},
    {.name = "read", .written = 2, .size = 3},
    {.name = "write", .read = {2}, .size = 3},
};

static gboolean has_type(LLVMValueRef value, LLVMTypeKind kind) {
  return value && LLVMGetTypeKind(LLVMTypeOf(value)) == kind;
}

static gboolean may_be_shared(LLVMValueRef address) {
  if (!has_type(address, LLVMPointerTypeKind) || LLVMGetPointerAddressSpace(LLVMTypeOf(address)))
    return FALSE;
  LLVMValueRef base = ir_without_indexing(address);
  if (!LLVMIsAGlobalVariable(base))
    return !LLVMIsAAllocaInst(base);
  LLVMTypeRef type = LLVMGlobalGetValueType(base);
  return LLVMTypeIsSized(type) && !LLVMIsGlobalConstant(base) &&
         LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(base)), type) >=
             SMALL_VARIABLE_BYTES;
}

static void add(Pass *pass, Access access) {
  if (pass->idle && g_hash_table_contains(pass->idle, access.instruction))
    return;
  if (may_be_shared(access.address) && has_type(access.size, LLVMIntegerTypeKind) &&
      (!access.count || has_type(access.count, LLVMIntegerTypeKind)))
    g_array_append_val(pass->pending, access);
}

static LLVMValueRef declare(Emitter *emit, const char *name) {
  LLVMValueRef known = LLVMGetNamedGlobal(emit->module, name);
  return known ? known : LLVMAddGlobal(emit->module, emit->i8, name);
}

static LLVMValueRef site_for(Pass *pass, void *key) {
  LLVMValueRef site = g_hash_table_lookup(pass->sites, key);
  if (site)
    return site;
  site = LLVMAddGlobal(pass->emit.module, pass->emit.i8, "site");
  LLVMSetLinkage(site, LLVMPrivateLinkage);
  LLVMSetInitializer(site, LLVMConstNull(pass->emit.i8));
  g_hash_table_insert(pass->sites, key, site);
  return site;
}

static void emit_report(Pass *pass, const Access *access, LLVMValueRef next, gboolean is_atomic) {
  Emitter *emit = &pass->emit;
  // An access that has been moved out of a loop has lost its line.
  LLVMMetadataRef line = LLVMInstructionGetDebugLoc(access->instruction);
  gboolean has_line = line && LLVMDILocationGetLine(line);
  LLVMSetCurrentDebugLocation2(emit->builder, has_line ? line : LLVMInstructionGetDebugLoc(next));
  LLVMValueRef size = emit_resize(emit, access->size, 64, FALSE);
  if (access->count)
    size = emit_op(emit, LLVMMul, size, emit_resize(emit, access->count, 64, FALSE));
  // The copies of an access in an unrolled loop have the same debug location.
  LLVMValueRef site = site_for(pass, has_line ? (void *)line : access->instruction);
  EMIT_CALL(emit, WATCHED_ACCESS, emit->none, declare(emit, WATCH_OBSERVER), access->address, size,
            site, emit_i32(emit, access->is_write), emit_i32(emit, is_atomic));
}

// Emits the value that an expression had in the first iteration of a loop of one block. Returns
// NULL if that cannot be done with arithmetic alone.
static LLVMValueRef emit_first_value(Emitter *emit, LLVMValueRef value, LLVMBasicBlockRef loop,
                                     int depth) {
  if (!LLVMIsAInstruction(value) || LLVMGetInstructionParent(value) != loop)
    return value;
  if (LLVMIsAPHINode(value))
    return LLVMCountIncoming(value) == 2
               ? LLVMGetIncomingValue(value, LLVMGetIncomingBlock(value, 0) == loop)
               : NULL;
  LLVMValueRef operands[4];
  int count = LLVMGetNumOperands(value);
  if (depth == MOST_ADDRESS_DEPTH || count > (int)G_N_ELEMENTS(operands) ||
      !(LLVMIsAGetElementPtrInst(value) || LLVMIsACastInst(value) || LLVMIsABinaryOperator(value)))
    return NULL;
  for (int i = 0; i < count; i++)
    if (!(operands[i] = emit_first_value(emit, LLVMGetOperand(value, i), loop, depth + 1)))
      return NULL;
  return emit_copy(emit, value, operands);
}

static void emit_first_iteration(Pass *pass, Access access, LLVMValueRef next,
                                 LLVMBasicBlockRef loop) {
  access.address = emit_first_value(&pass->emit, access.address, loop, 0);
  if (access.address && LLVMIsConstant(access.size))
    emit_report(pass, &access, next, FALSE);
}

// Reports the pending accesses just before this instruction. If `loop` is not NULL, they are those
// of that loop's last iteration, and its first is reported too.
static void flush(Pass *pass, LLVMValueRef next, gboolean is_atomic, LLVMBasicBlockRef loop) {
  Emitter *emit = &pass->emit;
  if (pass->pending->len == 0)
    return;
  emit_before(emit, next);
  LLVMBasicBlockRef rest = emit_split_before(emit, next);
  LLVMValueRef flags = LLVMBuildLoad2(emit->builder, emit->i8, declare(emit, WATCH_FLAGS), "");
  LLVMValueRef bit = emit_op_n(emit, LLVMAnd, flags,
                               is_atomic ? pass->watch->atomic_flag : pass->watch->plain_flag);
  emit_expect(emit, emit_jump(emit, emit_icmp_n(emit, LLVMIntEQ, bit, 0), rest),
              ODDS_AGAINST_WATCHING);
  for (guint i = 0; loop && i < pass->pending->len; i++)
    emit_first_iteration(pass, g_array_index(pass->pending, Access, i), next, loop);
  for (guint i = 0; i < pass->pending->len; i++)
    emit_report(pass, &g_array_index(pass->pending, Access, i), next, is_atomic);
  emit_fall_into(emit, rest);
  g_array_set_size(pass->pending, 0);
}

static LLVMValueRef argument(LLVMValueRef call, unsigned number) {
  return number && number <= LLVMGetNumArgOperands(call) ? LLVMGetOperand(call, number - 1) : NULL;
}

static void add_call(Pass *pass, LLVMValueRef call) {
  const char *name = LLVMIsAMemSetInst(call)     ? "memset"
                     : LLVMIsAMemIntrinsic(call) ? "memcpy"
                                                 : ir_name(LLVMGetCalledValue(call));
  for (gsize i = 0; i < G_N_ELEMENTS(library_functions); i++) {
    const __auto_type function = &library_functions[i];
    if (!g_str_equal(name, function->name))
      continue;
    const unsigned pointers[] = {function->written, function->read[0], function->read[1]};
    for (gsize k = 0; k < G_N_ELEMENTS(pointers); k++)
      add(pass, (Access){.instruction = call,
                         .address = argument(call, pointers[k]),
                         .size = argument(call, function->size),
                         .count = argument(call, function->count),
                         .is_write = k == 0});
  }
}

// To read every second element, say, a vectorised loop loads them all and discards the others.
static gboolean discards_elements(LLVMValueRef load) {
  if (!has_type(load, LLVMVectorTypeKind))
    return FALSE;
  unsigned kept = 0;
  IR_EACH_USE (use, load) {
    if (!LLVMIsAShuffleVectorInst(LLVMGetUser(use)))
      return FALSE;
    kept += LLVMGetVectorSize(LLVMTypeOf(LLVMGetUser(use)));
  }
  return kept < LLVMGetVectorSize(LLVMTypeOf(load));
}

// An atomic or volatile access may start other work, so it is reported before it is made.
static void add_access(Pass *pass, LLVMValueRef instruction) {
  gboolean is_load = LLVMIsALoadInst(instruction) != NULL;
  gboolean is_atomic = (!is_load && !LLVMIsAStoreInst(instruction)) ||
                       LLVMGetVolatile(instruction) ||
                       LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic;
  if (is_atomic)
    flush(pass, instruction, FALSE, NULL);
  if (!is_load || !discards_elements(instruction))
    add(pass, (Access){.instruction = instruction,
                       .address = LLVMGetOperand(instruction, ir_address_operand(instruction)),
                       .size = emit_i64(&pass->emit, ir_access_size(instruction)),
                       .is_write = !is_load});
  if (is_atomic)
    flush(pass, instruction, TRUE, NULL);
}

// A block with a test in it has been split, and so no longer branches to itself.
static void end_block(Pass *pass, LLVMValueRef terminator) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(terminator);
  gboolean is_choice = LLVMIsABranchInst(terminator) && LLVMIsConditional(terminator);
  gboolean repeats = is_choice && LLVMGetSuccessor(terminator, 0) == block;
  if (pass->watching == EXECUTOR_WATCH_LOOP_ENDS && pass->pending->len && is_choice &&
      repeats != (LLVMGetSuccessor(terminator, 1) == block))
    flush(pass, emit_split_edge(&pass->emit, terminator, repeats), FALSE, block);
  else
    flush(pass, terminator, FALSE, NULL);
}

static void visit(Pass *pass, LLVMValueRef instruction) {
  gboolean is_call = LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction);
  if (ir_address_operand(instruction) >= 0)
    add_access(pass, instruction);
  else if (is_call)
    add_call(pass, instruction);
  if (LLVMIsATerminatorInst(instruction))
    end_block(pass, instruction);
  else if (is_call && !LLVMIsAIntrinsicInst(instruction) && !ir_is_pure_call(instruction))
    flush(pass, instruction, FALSE, NULL);
}

void watch_accesses(LLVMModuleRef module, const ExecutorWatch *watch, ExecutorWatching watching) {
  g_autoptr(GPtrArray) instructions = g_ptr_array_new();
  EMIT_EACH_INSTRUCTION (instruction, module)
    if (!LLVMIsAPHINode(instruction))
      g_ptr_array_add(instructions, instruction);
  g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(Access));
  g_autoptr(GHashTable) idle =
      watching == EXECUTOR_WATCH_LOOP_ENDS ? find_idle_instructions(module) : NULL;
  g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
  Pass pass = {.emit = emitter_new(module),
               .watch = watch,
               .watching = watching,
               .idle = idle,
               .pending = pending,
               .sites = sites};
  for (guint i = 0; i < instructions->len; i++)
    visit(&pass, instructions->pdata[i]);
  emitter_clear(&pass.emit);
}
