// Compiles a cell on both sides as one transaction. A cell that collides with earlier definitions
// is tried again from the checkpoints, with a plan that replaces them, until nothing new is learnt.
#include "offload/interpreter.h"

typedef struct {
  GHashTable *replaced; // Ids.
  GHashTable *broken;   // Id → reason.
  gboolean has_lost_compiler;
} Plan;

static GVariant *request_for(TandemInterpreter *self, const Source *source, const Part *part,
                             const Plan *plan) {
  return g_variant_ref_sink(g_variant_new(
      "(^ay^ay^ayuu@" MESSAGE_PLAN ")", part->code->str, source->name, source->directory,
      part->line, self->compiles, message_plan_new(plan->replaced, plan->broken)));
}

// Says whether the plan grew. What seems broken counts only once all collisions are known, since
// until then the cell's own definitions are in error.
static gboolean extend_plan(Plan *plan, GVariant *replies[SIDES]) {
  gboolean has_grown = FALSE;
  g_autoptr(GVariant) host = g_variant_get_child_value(replies[HOST], 1);
  g_autoptr(GVariant) device = g_variant_get_child_value(replies[DEVICE], 1);
  GVariant *findings[SIDES] = {host, device};
  for (int side = 0; side < SIDES; side++) {
    g_autofree const char **ids = NULL;
    g_variant_get_child(findings[side], 0, "^a&ay", &ids);
    for (const char **id = ids; *id; id++)
      has_grown |= g_hash_table_add(plan->replaced, g_strdup(*id));
  }
  if (has_grown) {
    g_hash_table_remove_all(plan->broken);
    return TRUE;
  }
  for (int side = SIDES; side-- > 0;) {
    g_autoptr(GVariantIter) broken = NULL;
    g_variant_get_child(findings[side], 1, "a(ayay)", &broken);
    for (char *id = NULL, *reason = NULL; g_variant_iter_next(broken, "(^ay^ay)", &id, &reason);)
      has_grown |= g_hash_table_insert(plan->broken, id, reason);
  }
  return has_grown;
}

// What both sides say is said once.
static void report_diagnostics(TandemInterpreter *self, GVariant *replies[SIDES]) {
  g_autoptr(GHashTable) from_host = g_hash_table_new(g_str_hash, g_str_equal);
  for (int side = 0; side < SIDES; side++) {
    g_autoptr(GVariantIter) diagnostics = NULL;
    g_variant_get_child(replies[side], 0, "a" MESSAGE_DIAGNOSTIC, &diagnostics);
    for (const char *key = NULL, *text = NULL;
         g_variant_iter_next(diagnostics, "(b^&ay^&ay)", NULL, &key, &text);) {
      if (side == HOST)
        g_hash_table_add(from_host, (char *)key);
      if (side == HOST || !g_hash_table_contains(from_host, key))
        call_say(self, TANDEM_MESSAGE_DIAGNOSTIC, "%s", text);
    }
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

typedef enum { TRY_COMPILED, TRY_FAILED, TRY_AGAIN, TRY_MISREAD } Outcome;

// After a compiler has given no reply, and both have gone back. If its checkpoint does not answer
// either, the cell was not the cause, and is tried again in the compiler's replacement.
static Outcome handle_silence(TandemInterpreter *self, const Source *source, const Part *part,
                              Plan *plan) {
  g_autofree char *place = place_of(source, part);
  if (call_take_interrupt(self)) {
    runtime_finish_cell(self->runtime, NULL);
    call_fail(self, place, "interrupted while compiling");
    return TRY_FAILED;
  }
  CompilerState state = prepare_for(self, source, part);
  if (state == COMPILER_REPLACED && !plan->has_lost_compiler) {
    plan->has_lost_compiler = TRUE;
    return TRY_AGAIN;
  }
  if (state <= COMPILER_REPLACED)
    call_fail(self, place, "the compiler crashed, or was killed; the cell had no effect");
  return TRY_FAILED;
}

static gboolean is_misread(CommandLines *lines, const Part *part, GVariant *reply) {
  CompilerSyntax syntax;
  g_variant_get_child(reply, 3, COMPILER_SYNTAX_TYPE, &syntax.command_line, &syntax.error_line,
                      &syntax.error_is_early_end, &syntax.is_unfinished);
  return lines && command_lines_judge(lines, part, &syntax);
}

static Outcome try_plan(TandemInterpreter *self, const Source *source, const Part *part, Plan *plan,
                        CommandLines *lines, GVariant *code[SIDES]) {
  g_autoptr(GVariant) request = request_for(self, source, part, plan);
  for (int side = 0; side < SIDES; side++)
    compiler_ask(self->compilers[side], MESSAGE_COMPILE, request);
  g_autoptr(GVariant) host = compile_wait(self, HOST);
  g_autoptr(GVariant) device = host ? compile_wait(self, DEVICE) : NULL;
  if (!device) {
    compile_go_back(self, 0);
    return handle_silence(self, source, part, plan);
  }
  GVariant *replies[SIDES] = {host, device};
  for (int side = 0; side < SIDES; side++)
    g_variant_get_child(replies[side], 2, "m@" COMPILER_CODE_TYPE, &code[side]);
  Outcome outcome = code[HOST] && code[DEVICE]   ? TRY_COMPILED
                    : extend_plan(plan, replies) ? TRY_AGAIN
                                                 : TRY_FAILED;
  if (outcome != TRY_AGAIN && is_misread(lines, part, host))
    outcome = TRY_MISREAD;
  else if (outcome != TRY_AGAIN)
    report_diagnostics(self, replies);
  if (outcome != TRY_COMPILED) {
    for (int side = 0; side < SIDES; side++)
      g_clear_pointer(&code[side], g_variant_unref);
    compile_go_back(self, 0);
  }
  return outcome;
}

gboolean compile_part(TandemInterpreter *self, const Source *source, const Part *part,
                      CommandLines *lines, GVariant *code[SIDES]) {
  g_autoptr(GHashTable) replaced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GHashTable) broken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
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
  Plan plan = {.replaced = replaced, .broken = broken};
  Outcome outcome = TRY_AGAIN;
  while (outcome == TRY_AGAIN)
    outcome = try_plan(self, source, part, &plan, lines, code);
  if (outcome == TRY_FAILED)
    call_set_status(self, TANDEM_FAILED);
  else if (outcome == TRY_COMPILED)
    heads_learn(self->heads, part->code->str, g_hash_table_size(replaced) > 0);
  return outcome == TRY_COMPILED;
}
