// Compiles a cell on both sides as one transaction. A cell that collides with earlier definitions
// is tried again from the checkpoints, with a plan that replaces them, until nothing new is learnt.
#include "offload/session/interpreter.h"

typedef struct {
  Plan *plan;
  gboolean has_lost_compiler;
  CompilerArrayBound *bound;
} Tries;

static GVariant *request_for(TandemInterpreter *self, const Source *source, const Part *part,
                             const Plan *plan) {
  return g_variant_ref_sink(cell_request_encode(&(CellRequest){.text = part->code->str,
                                                               .name = source->name,
                                                               .directory = source->directory,
                                                               .line = part->line,
                                                               .number = self->compiles,
                                                               .plan = plan_encode(plan)}));
}

// Says whether the plan grew. Where both sides give a reason, the host's is kept.
static gboolean extend_plan(Plan *plan, const CompileReply *replies[SIDES]) {
  g_autoptr(Plan) findings = plan_new();
  for (int side = 0; side < SIDES; side++)
    for (guint i = 0; i < replies[side]->findings->len; i++)
      plan_add(findings, *plan_at(replies[side]->findings, i));
  return plan_extend(plan, findings, PLAN_BREAK);
}

static gboolean has_errors(const CompileReply *reply) {
  for (guint i = 0; i < reply->diagnostics->len; i++)
    if (g_array_index(reply->diagnostics, CompilerDiagnostic, i).is_error)
      return TRUE;
  return FALSE;
}

// Returns whether the cell's only problem is an array whose bound has to be evaluated first.
static gboolean find_array_bound(const CompileReply *replies[SIDES], CompilerArrayBound *bound) {
  if (!replies[HOST]->array_bound.end || has_errors(replies[HOST]) || has_errors(replies[DEVICE]))
    return FALSE;
  *bound = replies[HOST]->array_bound;
  return TRUE;
}

// What both sides say is said once.
static void report_diagnostics(TandemInterpreter *self, const CompileReply *replies[SIDES]) {
  g_autoptr(GHashTable) from_host = g_hash_table_new(g_str_hash, g_str_equal);
  for (int side = 0; side < SIDES; side++)
    for (guint i = 0; i < replies[side]->diagnostics->len; i++) {
      const CompilerDiagnostic *each =
          &g_array_index(replies[side]->diagnostics, CompilerDiagnostic, i);
      if (side == HOST)
        g_hash_table_add(from_host, (char *)each->key);
      if (side == HOST || !g_hash_table_contains(from_host, each->key))
        call_say(self, TANDEM_MESSAGE_DIAGNOSTIC, "%s", each->text);
    }
}

GVariant *compile_wait(TandemInterpreter *self, int side) {
  PROGRESS_COMPILING;
  return compiler_wait(self->compilers[side], self->interrupt);
}

static CompilerState prepare_both(TandemInterpreter *self, GError **error) {
  PROGRESS_COMPILING;
  CompilerState worst = COMPILER_READY;
  for (int side = 0; side < SIDES && worst <= COMPILER_REPLACED; side++) {
    CompilerState state = compiler_prepare(self->compilers[side], error);
    worst = MAX(worst, state);
  }
  if (worst == COMPILER_REPLACED)
    call_say(self, TANDEM_MESSAGE_DIAGNOSTIC,
             "note: a compiler was killed, or its precompiled header was damaged; it has been "
             "started again, and nothing is lost\n");
  if (worst == COMPILER_LOST)
    call_give_up(self, "a compiler was killed, or its precompiled header was damaged, and the "
                       "earlier cells no longer compile to the same code");
  return worst;
}

gboolean compile_prepare(TandemInterpreter *self, GError **error) {
  return prepare_both(self, error) <= COMPILER_REPLACED;
}

static char *place_of(const Source *source, const Part *part) {
  return g_strdup_printf("%s:%u", source->name, part->line);
}

static CompilerState prepare_for(TandemInterpreter *self, const Source *source, const Part *part) {
  g_autoptr(GError) error = NULL;
  CompilerState state = prepare_both(self, &error);
  if (error) {
    g_autofree char *place = place_of(source, part);
    call_fail(self, place, "%s; the cell had no effect", error->message);
  }
  return state;
}

void compile_go_back(TandemInterpreter *self, guint cells) {
  for (int side = 0; side < SIDES; side++) {
    compiler_restore(self->compilers[side], cells + 1);
    compiler_checkpoint(self->compilers[side]);
  }
}

typedef enum { TRY_COMPILED, TRY_FAILED, TRY_AGAIN, TRY_MISREAD, TRY_IN_PIECES } Outcome;

// After a compiler has given no reply, and both have gone back. If its checkpoint does not answer
// either, the cell was not the cause, and is tried again in the compiler's replacement.
static Outcome handle_silence(TandemInterpreter *self, const Source *source, const Part *part,
                              Tries *tries) {
  g_autofree char *place = place_of(source, part);
  if (call_take_interrupt(self)) {
    runtime_finish_cell(self->runtime, NULL);
    call_fail(self, place, "interrupted while compiling");
    return TRY_FAILED;
  }
  CompilerState state = prepare_for(self, source, part);
  if (state == COMPILER_REPLACED && !tries->has_lost_compiler) {
    tries->has_lost_compiler = TRUE;
    return TRY_AGAIN;
  }
  if (state <= COMPILER_REPLACED)
    call_fail(self, place, "the compiler crashed, or was killed; the cell had no effect");
  return TRY_FAILED;
}

static Outcome try_plan(TandemInterpreter *self, const Source *source, const Part *part,
                        Tries *tries, CommandLines *lines, CompiledCell *code[SIDES]) {
  g_autoptr(GVariant) request = request_for(self, source, part, tries->plan);
  for (int side = 0; side < SIDES; side++)
    compiler_ask(self->compilers[side], MESSAGE_COMPILE, request);
  g_autoptr(GVariant) host = compile_wait(self, HOST);
  g_autoptr(GVariant) device = host ? compile_wait(self, DEVICE) : NULL;
  if (!device) {
    compile_go_back(self, 0);
    return handle_silence(self, source, part, tries);
  }
  g_auto(CompileReply) from_host = compile_reply_decode(host);
  g_auto(CompileReply) from_device = compile_reply_decode(device);
  const CompileReply *replies[SIDES] = {&from_host, &from_device};
  Outcome outcome = from_host.code && from_device.code  ? TRY_COMPILED
                    : extend_plan(tries->plan, replies) ? TRY_AGAIN
                                                        : TRY_FAILED;
  if (outcome != TRY_AGAIN && lines && command_lines_judge(lines, part, &from_host.syntax))
    outcome = TRY_MISREAD;
  else if (outcome == TRY_FAILED && find_array_bound(replies, tries->bound))
    outcome = TRY_IN_PIECES;
  else if (outcome != TRY_AGAIN)
    report_diagnostics(self, replies);
  if (outcome != TRY_COMPILED)
    compile_go_back(self, 0);
  for (int side = 0; outcome == TRY_COMPILED && side < SIDES; side++)
    code[side] = compiled_cell_decode(replies[side]->code);
  return outcome;
}

gboolean compile_part(TandemInterpreter *self, const Source *source, const Part *part,
                      CommandLines *lines, CompiledCell *code[SIDES], CompilerArrayBound *bound) {
  // Asking would make every cell wait for the forks of the cell before.
  if (!(compiler_seems_ready(self->compilers[HOST]) &&
        compiler_seems_ready(self->compilers[DEVICE])) &&
      prepare_for(self, source, part) > COMPILER_REPLACED)
    return FALSE;
  self->compiles++;
  if (heads_expect_collision(self->heads, part->code->str))
    for (int side = 0; side < SIDES; side++)
      compiler_use_copy(self->compilers[side]);
  head_start_take(self, part->code->str);
  g_autoptr(Plan) plan = plan_new();
  Tries tries = {.plan = plan, .bound = bound};
  Outcome outcome = TRY_AGAIN;
  while (outcome == TRY_AGAIN)
    outcome = try_plan(self, source, part, &tries, lines, code);
  if (outcome == TRY_FAILED)
    call_set_status(self, TANDEM_FAILED);
  else if (outcome == TRY_COMPILED)
    heads_learn(self->heads, part->code->str, plan->len > 0);
  return outcome == TRY_COMPILED;
}
