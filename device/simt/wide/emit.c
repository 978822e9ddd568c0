// Builds the function that a worker calls, which is loops around the thread's program:
//
//   for each block
//     until no gang is waiting at a barrier    (only with barriers)
//       for each gang
//         go on from where it stopped
#include "device/simt/wide/emit.h"

static LLVMValueRef load_field(const WideEmitter *emitter, LLVMTypeRef type, gsize offset) {
  return wide_load(emitter, type,
                   wide_offset(emitter, LLVMGetParam(emitter->function, 0), (gint64)offset));
}
#define FIELD(emitter, type, name) load_field(emitter, (emitter)->type, offsetof(SimtBlocks, name))

// A variable that starts with this value.
static LLVMValueRef start_variable(const WideEmitter *emitter, LLVMValueRef value) {
  LLVMValueRef variable = wide_variable(emitter, LLVMTypeOf(value));
  wide_store(emitter, value, variable);
  return variable;
}

static LLVMValueRef increment(const WideEmitter *emitter, LLVMValueRef value) {
  return LLVMBuildNUWAdd(emitter->builder, value, wide_word(emitter, 1), "");
}

void wide_emit_poll(const WideEmitter *emitter) {
  LLVMValueRef stop = LLVMBuildLoad2(emitter->builder, emitter->word, emitter->stop, "");
  LLVMSetVolatile(stop, TRUE);
  LLVMBasicBlockRef next = wide_new_block(emitter);
  LLVMMoveBasicBlockAfter(next, LLVMGetInsertBlock(emitter->builder));
  LLVMValueRef goes_on = LLVMBuildIsNull(emitter->builder, stop, "");
  wide_expect(emitter, LLVMBuildCondBr(emitter->builder, goes_on, next, emitter->stopped),
              WIDE_ALL_BUT_SURE);
  LLVMPositionBuilderAtEnd(emitter->builder, next);
}

static void read_launch(WideEmitter *emitter) {
  LLVMValueRef kernel = emitter->plan->kernel;
  wide_define(emitter, LLVMGetParam(kernel, 0))->chunks[0] = FIELD(emitter, pointer, parameters);
  wide_define(emitter, LLVMGetParam(kernel, 1))->chunks[0] = FIELD(emitter, pointer, shared);
  emitter->stop = FIELD(emitter, pointer, stop);
  emitter->local = FIELD(emitter, pointer, scratch);
  emitter->identities[SIMT_CONTEXT] = FIELD(emitter, quad, context);
  emitter->identities[SIMT_DYNAMIC_SHARED_SIZE] = FIELD(emitter, word, dynamic_shared_size);
  for (guint axis = 0; axis < 3; axis++)
    emitter->identities[SIMT_GRID_SIZE_X + axis] = load_field(
        emitter, emitter->word, offsetof(SimtBlocks, grid_size) + axis * sizeof(guint32));
}

// The lanes that are threads, and not padding.
static WideMask starting_mask(const WideEmitter *emitter) {
  const WidePlan *plan = emitter->plan;
  LLVMBuilderRef builder = emitter->builder;
  guint width = plan->variant.block_size[0];
  if (plan->threads % plan->widths.gang == 0 && plan->row == width)
    return wide_full_mask(emitter);
  WideMask mask = {.is_partial =
                       plan->gangs == 1 || (plan->row != width && width < plan->widths.gang)};
  WIDE_EACH_CHUNK (chunk, emitter) {
    LLVMValueRef first =
        LLVMBuildAdd(builder, emitter->thread, wide_word(emitter, chunk * emitter->chunk), "");
    LLVMValueRef room = LLVMBuildSub(builder, wide_word(emitter, plan->threads), first, "");
    if (plan->row != width) {
      LLVMValueRef x = LLVMBuildURem(builder, first, wide_word(emitter, plan->row), "");
      room = wide_pick(emitter, LLVMIntSLT, room,
                       LLVMBuildSub(builder, wide_word(emitter, width), x, ""));
    }
    mask.lanes.chunks[chunk] = wide_to_mask(
        emitter, LLVMBuildICmp(builder, LLVMIntSLT, wide_series(emitter, emitter->word, 0, 1),
                               wide_splat(emitter, room), ""));
  }
  return mask;
}

static void emit_turn(WideEmitter *emitter, LLVMValueRef gang) {
  WideSchedule *schedule = &emitter->schedule;
  LLVMValueRef states = schedule->states;
  LLVMValueRef number = LLVMBuildZExt(emitter->builder, gang, emitter->quad, "");
  LLVMValueRef scratch = emitter->local;
  if (states) {
    emitter->local = wide_index(emitter, scratch, number, (gint64)emitter->plan->local_size);
    schedule->state = wide_index(emitter, states, number, sizeof(guint32));
    schedule->gang = number;
    schedule->next_gang = wide_new_block(emitter);
    LLVMValueRef state = wide_load(emitter, emitter->word, schedule->state);
    schedule->dispatch = LLVMBuildSwitch(emitter->builder, state, schedule->next_gang, 1);
    LLVMBasicBlockRef start = wide_new_block(emitter);
    LLVMAddCase(schedule->dispatch, wide_word(emitter, 0), start);
    LLVMPositionBuilderAtEnd(emitter->builder, start);
    g_array_append_val(schedule->pauses, ((WidePause){.resume = start}));
  }
  emitter->mask = starting_mask(emitter);
  wide_emit_control(emitter);
  if (states) {
    wide_store(emitter, wide_word(emitter, WIDE_FINISHED), schedule->state);
    g_array_index(schedule->pauses, WidePause, 0).stop = LLVMGetInsertBlock(emitter->builder);
    wide_fall_into(emitter, schedule->next_gang);
  }
}

static void emit_gangs(WideEmitter *emitter) {
  const WidePlan *plan = emitter->plan;
  LLVMValueRef counter = start_variable(emitter, wide_word(emitter, 0));
  LLVMBasicBlockRef top = wide_new_block(emitter);
  wide_fall_into(emitter, top);
  LLVMValueRef gang =
      plan->gangs > 1 ? wide_load(emitter, emitter->word, counter) : wide_word(emitter, 0);
  emitter->thread =
      LLVMBuildNUWMul(emitter->builder, gang, wide_word(emitter, plan->widths.gang), "");
  emit_turn(emitter, gang);
  LLVMValueRef next = increment(emitter, gang);
  wide_store(emitter, next, counter);
  wide_jump(emitter,
            LLVMBuildICmp(emitter->builder, LLVMIntNE, next, wide_word(emitter, plan->gangs), ""),
            top);
}

// The counters follow the gangs' states in one array, which mem2reg leaves in memory: pauses get
// their real edges only after it has run.
static void emit_rounds(WideEmitter *emitter) {
  WideSchedule *schedule = &emitter->schedule;
  gint64 word = sizeof(guint32), size = (emitter->plan->gangs + 1) * word;
  LLVMValueRef states = wide_variable(emitter, LLVMArrayType2(emitter->byte, size + 3 * word));
  LLVMSetAlignment(states, 16);
  schedule->states = states;
  schedule->waiting = wide_offset(emitter, states, size);
  schedule->tally = wide_offset(emitter, states, size + word);
  schedule->total = wide_offset(emitter, states, size + 2 * word);
  LLVMBuildMemSet(emitter->builder, states, LLVMConstNull(emitter->byte),
                  wide_quad(emitter, size + 2 * word), 16);
  wide_store(emitter, wide_word(emitter, WIDE_FINISHED), wide_offset(emitter, states, size - word));

  LLVMBasicBlockRef top = wide_new_block(emitter);
  wide_fall_into(emitter, top);
  wide_store(emitter, wide_load(emitter, emitter->word, schedule->tally), schedule->total);
  wide_store(emitter, wide_word(emitter, 0), schedule->tally);
  wide_store(emitter, wide_word(emitter, FALSE), schedule->waiting);
  emit_gangs(emitter);
  wide_jump(emitter,
            LLVMBuildIsNotNull(emitter->builder,
                               wide_load(emitter, emitter->word, schedule->waiting), ""),
            top);
}

static void step_block_index(const WideEmitter *emitter, const LLVMValueRef *variables) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMValueRef carry = wide_word(emitter, 1);
  for (guint axis = 0; axis < 3; axis++) {
    LLVMValueRef next = LLVMBuildAdd(builder, emitter->identities[SIMT_BLOCK_X + axis], carry, "");
    LLVMValueRef wraps =
        LLVMBuildICmp(builder, LLVMIntEQ, next, emitter->identities[SIMT_GRID_SIZE_X + axis], "");
    wide_store(emitter, LLVMBuildSelect(builder, wraps, wide_word(emitter, 0), next, ""),
               variables[axis]);
    carry = LLVMBuildZExt(builder, wraps, emitter->word, "");
  }
}

static void emit_blocks(WideEmitter *emitter) {
  LLVMValueRef indices[3], done = start_variable(emitter, wide_word(emitter, 0));
  LLVMValueRef count = FIELD(emitter, word, count);
  for (guint axis = 0; axis < 3; axis++)
    indices[axis] =
        start_variable(emitter, load_field(emitter, emitter->word,
                                           offsetof(SimtBlocks, first) + axis * sizeof(guint32)));
  LLVMBasicBlockRef top = emitter->outer_blocks[WIDE_PER_BLOCK] = wide_new_block(emitter);
  wide_fall_into(emitter, top);
  for (guint axis = 0; axis < 3; axis++)
    emitter->identities[SIMT_BLOCK_X + axis] = wide_load(emitter, emitter->word, indices[axis]);

  wide_emit_poll(emitter);
  if (emitter->plan->has_barriers)
    emit_rounds(emitter);
  else
    emit_gangs(emitter);

  step_block_index(emitter, indices);
  LLVMValueRef next = increment(emitter, wide_load(emitter, emitter->word, done));
  wide_store(emitter, next, done);
  wide_jump(emitter, LLVMBuildICmp(emitter->builder, LLVMIntNE, next, count, ""), top);
}

static void emit_function(WideEmitter *emitter) {
  const WidePlan *plan = emitter->plan;
  emitter->function = LLVMAddFunction(
      plan->module, WIDE_RUN_NAME,
      LLVMFunctionType(LLVMVoidTypeInContext(plan->context), &emitter->pointer, 1, FALSE));
  ir_add_attribute(emitter->function, "nounwind");
  ir_add_attribute(emitter->function, "null_pointer_is_valid");
  wide_machine_apply(&plan->machine, emitter->function);
  emitter->outer_blocks[WIDE_PER_RUN] = wide_new_block(emitter);
  LLVMPositionBuilderAtEnd(emitter->builder, emitter->outer_blocks[WIDE_PER_RUN]);
  emitter->stopped = wide_new_block(emitter);
  read_launch(emitter);
  emit_blocks(emitter);
  wide_fall_into(emitter, emitter->stopped);
  LLVMBuildRetVoid(emitter->builder);
}

gboolean wide_emit(WidePlan *plan, GError **reason) {
  g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(plan->context);
  g_autoptr(GHashTable) values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  g_autoptr(GHashTable) levels = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) buffers = g_ptr_array_new();
  g_autoptr(GArray) pauses = g_array_new(FALSE, FALSE, sizeof(WidePause));
  WideEmitter emitter = {.plan = plan,
                         .builder = builder,
                         .bit = LLVMInt1TypeInContext(plan->context),
                         .byte = LLVMInt8TypeInContext(plan->context),
                         .word = LLVMInt32TypeInContext(plan->context),
                         .quad = LLVMInt64TypeInContext(plan->context),
                         .pointer = LLVMPointerTypeInContext(plan->context, 0),
                         .chunk = plan->widths.chunk,
                         .chunks = plan->widths.gang / plan->widths.chunk,
                         .values = values,
                         .levels = levels,
                         .schedule.pauses = pauses,
                         .buffers = buffers};
  emit_function(&emitter);
  LLVMDeleteFunction(g_steal_pointer(&plan->kernel));
  return !plan->has_barriers ||
         (ir_run_passes(plan->module, "function(mem2reg,adce,lcssa)", NULL, reason) &&
          wide_connect_pauses(&emitter, reason));
}
