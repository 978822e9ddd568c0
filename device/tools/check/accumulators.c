// Finds uses of a wgmma's accumulator before the wait for it. The CPU device has the result at
// once, so such a use would otherwise go unnoticed. Each value that may come from a wgmma gets a
// *shadow*: the number of the group that its wgmma belongs to, counted from 1, or 0. A local
// variable that such a value is stored in gets a second variable for the shadows of its words.
//
// The same shadows find a missing wgmma.fence. A value that the thread computes for a wgmma has the
// negative shadow -1 - N, where N is the number of fences that the thread had run by then.
#include "device/ptx/operations.h"
#include "device/tools/check/sites.h"

typedef struct {
  Emitter *emit;
  LLVMValueRef committed, completed; // The allocas of the thread's counts of groups.
  LLVMValueRef stamp;  // The alloca of the shadow that a value gets if it is computed now.
  GPtrArray *results;  // The values that have shadows, in the order of discovery.
  GHashTable *shadows; // Those values, and those variables → their shadows.
  GHashTable *cursors; // A pointer that steps through such a variable → one through its shadow.
} Tracker;

static gboolean calls(LLVMValueRef instruction, const char *name) {
  return g_str_equal(emit_callee_name(instruction), name);
}

static gboolean copies_value(LLVMValueRef user) {
  return LLVMIsAPHINode(user) || LLVMIsABitCastInst(user) || LLVMIsAFreezeInst(user);
}

static gboolean is_word(const Tracker *tracker, LLVMValueRef value) {
  return emit_size_of(tracker->emit, LLVMTypeOf(value)) == sizeof(guint32);
}

// If the pointer steps through an array, as in a range-based loop, its first value. Otherwise NULL.
static LLVMValueRef start_of(LLVMValueRef pointer) {
  for (guint i = 0; LLVMIsAPHINode(pointer) && LLVMCountIncoming(pointer) == 2 && i < 2; i++)
    if (ir_without_indexing(LLVMGetIncomingValue(pointer, i)) == pointer)
      return LLVMGetIncomingValue(pointer, !i);
  return NULL;
}

// The local variable that a load or a store accesses, or NULL.
static LLVMValueRef variable_of(LLVMValueRef access) {
  LLVMValueRef base = ir_without_indexing(LLVMGetOperand(access, ir_address_operand(access)));
  while (start_of(base))
    base = ir_without_indexing(start_of(base));
  return LLVMIsAAllocaInst(base);
}

static void add_result(Tracker *tracker, LLVMValueRef value) {
  if (is_word(tracker, value) && !g_hash_table_contains(tracker->shadows, value)) {
    g_hash_table_insert(tracker->shadows, value, NULL);
    g_ptr_array_add(tracker->results, value);
  }
}

static void add_loads(Tracker *tracker, LLVMValueRef pointer) {
  IR_EACH_USE (use, pointer) {
    if (LLVMIsALoadInst(LLVMGetUser(use)))
      add_result(tracker, LLVMGetUser(use));
    else if (LLVMIsAGetElementPtrInst(LLVMGetUser(use)) || start_of(LLVMGetUser(use)) == pointer)
      add_loads(tracker, LLVMGetUser(use));
  }
}

static void add_variable(Tracker *tracker, LLVMValueRef variable) {
  Emitter *emit = tracker->emit;
  gssize size = variable ? emit_static_alloca_size(emit, variable) : -1;
  if (size < 0 || g_hash_table_contains(tracker->shadows, variable))
    return;
  emit_before(emit, variable);
  LLVMValueRef shadow = LLVMBuildAlloca(emit->builder, LLVMGetAllocatedType(variable), "");
  LLVMSetAlignment(shadow, sizeof(guint32));
  LLVMBuildMemSet(emit->builder, shadow, emit_integer(emit, 8, 0), emit_i64(emit, size), 1);
  g_hash_table_insert(tracker->shadows, variable, shadow);
  add_loads(tracker, variable);
}

// The values of a wgmma's accumulator and of A, if that is in registers.
static GPtrArray *operands_of(LLVMValueRef product) {
  GPtrArray *operands = g_ptr_array_new();
  for (guint64 number = G_MAXUINT64; number && (product = LLVMGetPreviousInstruction(product));)
    if (calls(product, PTX_PUT_NAME "32") &&
        (number = LLVMConstIntGetZExtValue(LLVMGetOperand(product, 0))) < PTX_WARPGROUP_ADDS)
      g_ptr_array_add(operands, LLVMGetOperand(product, 1));
  return operands;
}

// The value whose bits, or some of whose bits, this one only moves.
static LLVMValueRef source_of(LLVMValueRef value) {
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMBitCast:
  case LLVMFreeze:
  case LLVMZExt:
  case LLVMTrunc:
  case LLVMShl:
  case LLVMLShr:
  case LLVMAnd:
  case LLVMOr:
  case LLVMExtractValue:
  case LLVMExtractElement:
  case LLVMInsertValue:
  case LLVMInsertElement:
    return source_of(LLVMGetOperand(value, 0));
  default:
    return value;
  }
}

static void add_variables_of(Tracker *tracker, LLVMValueRef product) {
  g_autoptr(GPtrArray) operands = operands_of(product);
  for (guint i = 0; i < operands->len; i++)
    if (LLVMIsALoadInst(source_of(operands->pdata[i])))
      add_variable(tracker, variable_of(source_of(operands->pdata[i])));
}

// The results of a product are fetched before the next product.
static void find_results(Tracker *tracker, LLVMValueRef kernel) {
  gboolean follows_product = FALSE;
  IR_EACH_INSTRUCTION_OF (instruction, kernel) {
    if (calls(instruction, PTX_WARPGROUP_NAME))
      add_variables_of(tracker, instruction);
    if (calls(instruction, PTX_WARPGROUP_NAME) || calls(instruction, PTX_MULTIPLY_NAME))
      follows_product = calls(instruction, PTX_WARPGROUP_NAME);
    else if (follows_product && calls(instruction, PTX_GET_NAME "32"))
      add_result(tracker, instruction);
  }
  for (guint i = 0; i < tracker->results->len; i++)
    IR_EACH_USE (use, (LLVMValueRef)tracker->results->pdata[i]) {
      LLVMValueRef user = LLVMGetUser(use);
      if (copies_value(user))
        add_result(tracker, user);
      else if (LLVMIsAStoreInst(user))
        add_variable(tracker, variable_of(user));
    }
}

static LLVMValueRef shadow_address(const Tracker *tracker, Emitter *emit, LLVMValueRef pointer);

static LLVMValueRef add_cursor(const Tracker *tracker, LLVMValueRef pointer) {
  g_auto(Emitter) emit = emitter_new(tracker->emit->module);
  emit_before(&emit, pointer);
  LLVMValueRef cursor = LLVMBuildPhi(emit.builder, LLVMTypeOf(pointer), "");
  g_hash_table_insert(tracker->cursors, pointer, cursor);
  for (guint i = 0; i < LLVMCountIncoming(pointer); i++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(pointer, i);
    emit_before(&emit, LLVMGetBasicBlockTerminator(from));
    LLVMValueRef value = shadow_address(tracker, &emit, LLVMGetIncomingValue(pointer, i));
    LLVMAddIncoming(cursor, &value, &from, 1);
  }
  return cursor;
}

// The pointer must be into a variable that has a shadow.
static LLVMValueRef shadow_address(const Tracker *tracker, Emitter *emit, LLVMValueRef pointer) {
  if (LLVMIsAAllocaInst(pointer))
    return g_hash_table_lookup(tracker->shadows, pointer);
  if (LLVMIsAPHINode(pointer)) {
    LLVMValueRef cursor = g_hash_table_lookup(tracker->cursors, pointer);
    return cursor ? cursor : add_cursor(tracker, pointer);
  }
  LLVMValueRef copy = LLVMInstructionClone(pointer);
  LLVMSetOperand(copy, 0, shadow_address(tracker, emit, LLVMGetOperand(pointer, 0)));
  LLVMInsertIntoBuilder(emit->builder, copy);
  return copy;
}

// A constant has no place, and a load of a local variable may be only another name for a register.
static LLVMValueRef shadow_of(const Tracker *tracker, LLVMValueRef value) {
  Emitter *emit = tracker->emit;
  LLVMValueRef shadow = g_hash_table_lookup(tracker->shadows, value), source = source_of(value);
  if (shadow)
    return shadow;
  if (!LLVMIsAInstruction(source) || LLVMIsAPHINode(source) ||
      g_hash_table_contains(tracker->shadows, source) ||
      (LLVMIsALoadInst(source) && variable_of(source)))
    return emit_i32(emit, 0);
  g_auto(Emitter) at_source = emitter_new(emit->module);
  emit_before(&at_source, source);
  return emit_read(&at_source, tracker->stamp);
}

// A phi gets its inputs later. Any other copy was found after its source.
static LLVMValueRef emit_shadow(const Tracker *tracker, LLVMValueRef value) {
  Emitter *emit = tracker->emit;
  emit_before(emit, value);
  if (LLVMIsAPHINode(value))
    return LLVMBuildPhi(emit->builder, emit->i32, "");
  if (LLVMIsALoadInst(value))
    return emit_load_unaligned(emit, emit->i32,
                               shadow_address(tracker, emit, LLVMGetOperand(value, 0)));
  return copies_value(value) ? shadow_of(tracker, LLVMGetOperand(value, 0))
                             : emit_op_n(emit, LLVMAdd, emit_read(emit, tracker->committed), 1);
}

static void connect_phi(const Tracker *tracker, LLVMValueRef phi) {
  for (guint i = 0; i < LLVMCountIncoming(phi); i++)
    LLVMAddIncoming(shadow_of(tracker, phi),
                    (LLVMValueRef[]){shadow_of(tracker, LLVMGetIncomingValue(phi, i))},
                    (LLVMBasicBlockRef[]){LLVMGetIncomingBlock(phi, i)}, 1);
}

static void emit_test(const Tracker *tracker, LLVMValueRef shadow) {
  Emitter *emit = tracker->emit;
  EMIT_CALL(emit, CHECK_MARK_ACCUMULATOR, emit->none,
            emit_icmp(emit, LLVMIntSGT, shadow, emit_read(emit, tracker->completed)));
}

// Returns whether the store is to a variable that has a shadow. To overwrite an accumulator with
// anything but a product's result is a use of it.
static gboolean follow_store(const Tracker *tracker, LLVMValueRef store) {
  Emitter *emit = tracker->emit;
  LLVMValueRef value = LLVMGetOperand(store, 0);
  if (!g_hash_table_contains(tracker->shadows, variable_of(store)) || !is_word(tracker, value))
    return FALSE;
  LLVMValueRef address = shadow_address(tracker, emit, LLVMGetOperand(store, 1));
  if (!g_hash_table_contains(tracker->shadows, value))
    emit_test(tracker, emit_load_unaligned(emit, emit->i32, address));
  emit_store_unaligned(
      emit, LLVMIsConstant(value) ? emit_read(emit, tracker->stamp) : shadow_of(tracker, value),
      address);
  return TRUE;
}

static void count_groups(const Tracker *tracker, LLVMValueRef call) {
  Emitter *emit = tracker->emit;
  LLVMValueRef committed = emit_read(emit, tracker->committed);
  if (calls(call, PTX_COMMIT_NAME))
    emit_write(emit, emit_op_n(emit, LLVMAdd, committed, 1), tracker->committed);
  else
    emit_write(emit,
               emit_pick(emit, LLVMIntSGT,
                         emit_op(emit, LLVMSub, committed, LLVMGetOperand(call, 1)),
                         emit_read(emit, tracker->completed)),
               tracker->completed);
}

// The least shadow is that of the operand which was computed last. It starts as that of a value
// from before any fence.
static void test_fence(const Tracker *tracker, LLVMValueRef product) {
  Emitter *emit = tracker->emit;
  g_autoptr(GPtrArray) operands = operands_of(product);
  LLVMValueRef least = emit_i32(emit, -1);
  for (guint i = 0; i < operands->len; i++)
    least = emit_pick(emit, LLVMIntSLT, least, shadow_of(tracker, operands->pdata[i]));
  EMIT_CALL(emit, CHECK_MARK_PRODUCT, emit->none,
            emit_icmp(emit, LLVMIntEQ, least, emit_read(emit, tracker->stamp)));
}

static void follow(const Tracker *tracker, LLVMValueRef instruction) {
  Emitter *emit = tracker->emit;
  if (copies_value(instruction) || calls(instruction, PTX_PUT_NAME "32"))
    return;
  emit_before(emit, instruction);
  if (calls(instruction, PTX_WARPGROUP_NAME)) {
    test_fence(tracker, instruction);
  } else if (calls(instruction, PTX_WARPGROUP_FENCE_NAME)) {
    emit_write(emit, emit_op_n(emit, LLVMSub, emit_read(emit, tracker->stamp), 1), tracker->stamp);
  } else if (calls(instruction, PTX_COMMIT_NAME) || calls(instruction, PTX_WAIT_NAME)) {
    if (LLVMGetOperand(instruction, 0) == emit_i32(emit, PTX_PRODUCT_GROUP))
      count_groups(tracker, instruction);
  } else if (!LLVMIsAStoreInst(instruction) || !follow_store(tracker, instruction)) {
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
      LLVMValueRef operand = LLVMGetOperand(instruction, i);
      if (!LLVMIsAAllocaInst(operand) && g_hash_table_contains(tracker->shadows, operand))
        emit_test(tracker, shadow_of(tracker, operand));
    }
  }
}

// The counts are variables of the kernel, so they would miss a wait in another function.
static gboolean can_track(Emitter *emit, LLVMValueRef kernel) {
  if (!lower_is_called(emit, PTX_WARPGROUP_NAME))
    return FALSE;
  EMIT_EACH_INSTRUCTION (instruction, emit->module)
    if (each_function != kernel &&
        (calls(instruction, PTX_COMMIT_NAME) || calls(instruction, PTX_WAIT_NAME) ||
         calls(instruction, PTX_WARPGROUP_FENCE_NAME)))
      return FALSE;
  return TRUE;
}

// The value that was inserted as the field which an extractvalue takes, or NULL if that is unknown.
static LLVMValueRef find_field(LLVMValueRef value) {
  g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(unsigned));
  do {
    if (!LLVMIsAExtractValueInst(value) && !LLVMIsAInsertValueInst(value))
      return NULL;
    const unsigned *indices = LLVMGetIndices(value);
    guint count = LLVMGetNumIndices(value), operand = 0;
    if (LLVMIsAExtractValueInst(value)) {
      g_array_prepend_vals(path, indices, count);
    } else if (memcmp(indices, path->data, MIN(count, path->len) * sizeof *indices) == 0) {
      if (count > path->len)
        return NULL;
      g_array_remove_range(path, 0, count);
      operand = 1;
    }
    value = LLVMGetOperand(value, operand);
  } while (path->len);
  return value;
}

// A CuTe tensor passes its pointer in nested structs, which instsimplify does not see through.
static void forward_fields(LLVMValueRef kernel) {
  IR_EACH_INSTRUCTION_OF (instruction, kernel) {
    LLVMValueRef field = LLVMIsAExtractValueInst(instruction) ? find_field(instruction) : NULL;
    if (field)
      emit_replace(instruction, field);
  }
}

gboolean check_mark_accumulators(Lowering *lowering) {
  Emitter *emit = &lowering->emit;
  LLVMValueRef kernel = LLVMGetNamedFunction(emit->module, SIMT_KERNEL_NAME);
  if (!can_track(emit, kernel))
    return TRUE;
  // This turns PTX's registers into values, and takes the results of asm statements apart.
  if (!ir_run_passes(emit->module, "function(sroa,instsimplify)", NULL, lowering->error))
    return FALSE;
  forward_fields(kernel);
  if (!ir_run_passes(emit->module, "function(instsimplify,sroa,instsimplify)", NULL,
                     lowering->error))
    return FALSE;
  g_autoptr(GPtrArray) results = g_ptr_array_new(), instructions = g_ptr_array_new();
  g_autoptr(GHashTable) shadows = g_hash_table_new(NULL, NULL),
                        cursors = g_hash_table_new(NULL, NULL);
  IR_EACH_INSTRUCTION_OF (instruction, kernel)
    g_ptr_array_add(instructions, instruction);
  emit_at_entry(emit, kernel);
  Tracker tracker = {.emit = emit, .results = results, .shadows = shadows, .cursors = cursors};
  tracker.committed = emit_variable_with(emit, emit_i32(emit, 0));
  tracker.completed = emit_variable_with(emit, emit_i32(emit, 0));
  tracker.stamp = emit_variable_with(emit, emit_i32(emit, -1));
  find_results(&tracker, kernel);
  for (guint i = 0; i < results->len; i++)
    g_hash_table_insert(shadows, results->pdata[i], emit_shadow(&tracker, results->pdata[i]));
  for (guint i = 0; i < results->len; i++)
    if (LLVMIsAPHINode(results->pdata[i]))
      connect_phi(&tracker, results->pdata[i]);
  for (guint i = 0; i < instructions->len; i++)
    follow(&tracker, instructions->pdata[i]);
  return TRUE;
}
