#include "offload/session/compile.h"

#include "offload/compiler/payloads.h"
#include "offload/session/call.h"
#include "offload/session/compilers.h"
#include "offload/session/precompiled_includes.h"
#include "offload/session/private.h"

typedef struct {
  Plan *plan;
  gboolean has_lost_compiler, was_guess_wrong;
  CompilerArrayBound *bound;
} Attempts;

static GVariant *request_for(Session *session, const Source *source, const Part *part,
                             const Plan *plan) {
  return g_variant_ref_sink(
      cell_request_encode(&(CellRequest){.text = part->code->str,
                                         .name = source->name,
                                         .directory = source->directory,
                                         .line = part->line,
                                         .number = session->compilers.cell_count,
                                         .plan = plan_encode(plan)}));
}

// Adds the findings of both sides to the plan, and returns whether it changed. Where both sides
// give a reason, the host's is kept.
static gboolean extend_plan(Attempts *attempts, const CompileReply *replies[SIDES]) {
  g_autoptr(Plan) findings = plan_new();
  for (int side = 0; side < SIDES; side++)
    for (guint i = 0; i < replies[side]->findings->len; i++)
      plan_add(findings, *plan_at(replies[side]->findings, i));
  if (!plan_find(findings, PLAN_GUESS, ""))
    return plan_extend(attempts->plan, findings, PLAN_BREAK);
  g_array_set_size(attempts->plan, 0);
  return attempts->was_guess_wrong = TRUE;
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

static void report_diagnostics(Session *session, const CompileReply *replies[SIDES]) {
  g_autoptr(GString) text = g_string_new(NULL);
  diagnostics_merge(replies[HOST]->diagnostics, replies[DEVICE]->diagnostics, text);
  call_report(session, TANDEM_MESSAGE_DIAGNOSTIC, "%s", text->str);
}

static char *place_of(const Source *source, const Part *part) {
  return g_strdup_printf("%s:%u", source->name, part->line);
}

static CompilerState prepare_for(Session *session, const Source *source, const Part *part) {
  g_autoptr(GError) error = NULL;
  CompilerState state = compilers_prepare(session, &error);
  if (error) {
    g_autofree char *place = place_of(source, part);
    call_fail(session, place, "%s; the cell had no effect", error->message);
  }
  return state;
}

typedef enum {
  TRY_COMPILED,
  TRY_FAILED,
  TRY_AGAIN,
  TRY_WRONGLY_SPLIT,
  TRY_NEEDS_ARRAY_BOUND
} Outcome;

// Called when a compiler has not replied, after both have been rolled back. If its checkpoint is
// dead too, the cell was not the cause, so the cell is tried once more in the replacement process.
static Outcome handle_missing_reply(Session *session, const Source *source, const Part *part,
                                    Attempts *attempts) {
  g_autofree char *place = place_of(source, part);
  if (call_take_interrupt(session)) {
    runtime_finish_cell(session->program.runtime, NULL);
    call_fail(session, place, "interrupted while compiling");
    return TRY_FAILED;
  }
  CompilerState state = prepare_for(session, source, part);
  if (state == COMPILER_REPLACED && !attempts->has_lost_compiler) {
    attempts->has_lost_compiler = TRUE;
    return TRY_AGAIN;
  }
  if (state <= COMPILER_REPLACED)
    call_fail(session, place, "the compiler crashed, or was killed; the cell had no effect");
  return TRY_FAILED;
}

static Outcome try_plan(Session *session, const Source *source, const Part *part,
                        Attempts *attempts, CommandLines *lines, CompiledCell *code[SIDES]) {
  g_autoptr(GVariant) request = request_for(session, source, part, attempts->plan);
  for (int side = 0; side < SIDES; side++)
    compiler_ask(session->compilers.sides[side], MESSAGE_COMPILE, request);
  g_autoptr(GVariant) host = compilers_wait(session, HOST);
  g_autoptr(GVariant) device = host ? compilers_wait(session, DEVICE) : NULL;
  if (!device) {
    compilers_roll_back(session, 0);
    return handle_missing_reply(session, source, part, attempts);
  }
  g_auto(CompileReply) from_host = compile_reply_decode(host);
  g_auto(CompileReply) from_device = compile_reply_decode(device);
  const CompileReply *replies[SIDES] = {&from_host, &from_device};
  Outcome outcome = from_host.code && from_device.code ? TRY_COMPILED
                    : extend_plan(attempts, replies)   ? TRY_AGAIN
                                                       : TRY_FAILED;
  if (outcome != TRY_AGAIN && lines && command_lines_judge(lines, part, &from_host.syntax))
    outcome = TRY_WRONGLY_SPLIT;
  else if (outcome == TRY_FAILED && find_array_bound(replies, attempts->bound))
    outcome = TRY_NEEDS_ARRAY_BOUND;
  else if (outcome != TRY_AGAIN)
    report_diagnostics(session, replies);
  if (outcome != TRY_COMPILED)
    compilers_roll_back(session, 0);
  for (int side = 0; outcome == TRY_COMPILED && side < SIDES; side++)
    code[side] = compiled_cell_decode(replies[side]->code);
  return outcome;
}

gboolean compile_part(Session *session, const Source *source, const Part *part, CommandLines *lines,
                      CompiledCell *code[SIDES], CompilerArrayBound *bound) {
  // Preparing every time would make each cell wait for the previous cell's checkpoints to be
  // forked.
  if (!(compiler_seems_ready(session->compilers.sides[HOST]) &&
        compiler_seems_ready(session->compilers.sides[DEVICE])) &&
      prepare_for(session, source, part) > COMPILER_REPLACED)
    return FALSE;
  session->compilers.cell_count++;
  g_autoptr(CellHeads) heads =
      heads_of(part->code->str, source->name, part->line, session->compilers.cell_count);
  g_autoptr(Plan) plan = plan_new();
  if (!heads_guess(session->compilers.heads, heads, plan))
    for (int side = 0; side < SIDES; side++)
      compiler_use_copy(session->compilers.sides[side]);
  precompiled_includes_apply(session, part->code->str, source->directory);
  Attempts attempts = {.plan = plan, .bound = bound};
  Outcome outcome = TRY_AGAIN;
  while (outcome == TRY_AGAIN)
    outcome = try_plan(session, source, part, &attempts, lines, code);
  if (outcome == TRY_FAILED)
    call_set_status(session, TANDEM_FAILED);
  else if (outcome == TRY_COMPILED)
    heads_learn(session->compilers.heads, heads, plan, attempts.was_guess_wrong);
  return outcome == TRY_COMPILED;
}
