// Takes a cell from text to effect: compile, link, commit, and then run its steps and commands in
// the order written.
#include "offload/session/interpreter.h"

#include "offload/session/notebook.h"

// One part of a cell on its way through.
typedef struct {
  TandemInterpreter *self;
  const Source *source;
  const Part *part;
  CommandLines *lines;
  CompiledCell *code[SIDES];
  Record *record;
  CompilerArrayBound bound; // Ends at 0 unless the part must be evaluated in pieces.
  guint next_command;
} Run;

static char *place_of(const Run *run, guint line) {
  return g_strdup_printf("%s:%u", run->source->name, line ? line : run->part->line);
}

static gboolean fail_at(const Run *run, guint line, const GError *error) {
  g_autofree char *place = place_of(run, line);
  return call_fail(run->self, place, "%s", error->message);
}

static gboolean only_defines(const Run *run) {
  return (run->source->flags & TANDEM_DEFINE_ONLY) != 0;
}

static void add_names(const Run *run, const CompiledStep *step, GPtrArray *names) {
  if (*step->function && !only_defines(run))
    g_ptr_array_add(names, (char *)step->function);
  if (*step->function && *step->variable)
    g_ptr_array_add(names, (char *)step->variable);
}

// The first line whose step does not link by itself.
static guint unlinked_line(const Run *run) {
  for (guint i = 0; i < run->code[HOST]->step_count; i++) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    add_names(run, &run->code[HOST]->steps[i], names);
    if (!executor_can_link(run->self->executor, names))
      return run->code[HOST]->steps[i].line;
  }
  return 0;
}

static gboolean link_steps(Run *run) {
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  g_autoptr(GPtrArray) kept = g_ptr_array_new();
  for (guint i = 0; i < run->code[HOST]->step_count; i++) {
    const CompiledStep *step = &run->code[HOST]->steps[i];
    add_names(run, step, step->kind == COMPILER_STEP_AT_EXIT ? kept : names);
  }
  if (run->code[HOST]->defines_main &&
      !(run->source->flags & (TANDEM_DEFER_MAIN | TANDEM_DEFINE_ONLY)))
    g_ptr_array_add(names, "main");
  g_autoptr(GError) error = NULL;
  return (executor_link(run->self->executor, names, FALSE, &error) &&
          executor_link(run->self->executor, kept, TRUE, &error)) ||
         fail_at(run, unlinked_line(run), error);
}

static gboolean prepare_command(Run *run, guint index) {
  g_autoptr(GError) error = NULL;
  const Command *command = &g_array_index(run->part->commands, Command, index);
  return command_prepare(run->self, command, &error) || fail_at(run, command->line, error);
}

// One that is in doubt waits until the compiler has shown that it is a command.
static gboolean prepare_commands(Run *run) {
  for (guint i = 0; i < run->part->commands->len - run->part->ends_in_doubt; i++)
    if (!prepare_command(run, i))
      return FALSE;
  return TRUE;
}

static gboolean build(Run *run) {
  TandemInterpreter *self = run->self;
  g_autoptr(GError) error = NULL;
  if (!compile_part(self, run->source, run->part, run->lines, run->code, &run->bound))
    return FALSE;
  if (run->part->ends_in_doubt && !prepare_command(run, run->part->commands->len - 1)) {
    compile_go_back(self, 0);
    return FALSE;
  }
  if (!(run->record = history_add(self, run->code, &error)))
    return fail_at(run, 0, error);
  if (!link_steps(run)) {
    history_discard(self, run->record);
    return FALSE;
  }
  (run->source->is_unseen ? history_commit_unseen : history_commit)(self, run->record);
  executor_refresh(self->executor);
  return TRUE;
}

static gboolean run_commands_before(Run *run, guint line) {
  for (; run->next_command < run->part->commands->len; run->next_command++) {
    g_autoptr(GError) error = NULL;
    const Command *command = &g_array_index(run->part->commands, Command, run->next_command);
    if (command->line >= line)
      break;
    if (!command_run(run->self, run->source, command, &error))
      return error ? fail_at(run, command->line, error) : FALSE;
  }
  return TRUE;
}

static gboolean run_step(Run *run, const CompiledStep *step) {
  TandemInterpreter *self = run->self;
  Lifetime *lifetime = executor_lifetime(self->executor);
  void *function = *step->function ? executor_address(self->executor, step->function, NULL) : NULL;
  if (step->kind == COMPILER_STEP_AT_EXIT)
    return lifetime_add_destructor(lifetime, function, lifetime) == 0;
  g_autofree char *place = place_of(run, step->line);
  lifetime_set_owner(
      lifetime, *step->variable ? executor_address(self->executor, step->variable, NULL) : NULL);
  if (function && !run_function(self, function, place))
    return FALSE;
  lifetime_set_owner(lifetime, NULL);
  if (*step->replaces)
    g_ptr_array_add(run->record->replaced, g_strdup(step->replaces));
  if (step->kind == COMPILER_STEP_REPLACE && run_destructors_of(self, step->replaces))
    g_ptr_array_add(run->record->destroyed, g_strdup(step->replaces));
  return TRUE;
}

// Says whether all of them ran. A variable whose turn never came must not pass for initialised.
static gboolean run_steps(Run *run) {
  Executor *executor = run->self->executor;
  gboolean is_running = !only_defines(run);
  for (guint i = 0; i < run->code[HOST]->step_count; i++) {
    const CompiledStep *step = &run->code[HOST]->steps[i];
    is_running = is_running && run_commands_before(run, step->line) && run_step(run, step);

    if (!is_running && *step->function && *step->variable)
      executor_forbid(
          executor, step->variable,
          "was never initialised, since its cell did not run that far; define it again");
    executor_release(executor, step->function);
  }
  lifetime_set_owner(executor_lifetime(executor), NULL);
  return is_running || only_defines(run);
}

static gboolean run_code(Run *run) {
  TandemInterpreter *self = run->self;
  runtime_prepare_context(self->runtime); // A cell can use the Driver API at once.
  gboolean succeeded = run_steps(run);
  if (only_defines(run))
    return succeeded;
  guint last_line = run->code[HOST]->step_count
                        ? run->code[HOST]->steps[run->code[HOST]->step_count - 1].line
                        : 0;
  g_autofree char *place = place_of(run, last_line);
  const char *device_place =
      run->code[HOST]->defines_main || run->code[HOST]->step_count > 1 ? run->source->name : place;
  if (run->code[HOST]->defines_main && run->source->flags & TANDEM_DEFER_MAIN)
    self->main_is_waiting = TRUE;
  else if (run->code[HOST]->defines_main && succeeded)
    run_main(self, run->source->name);
  run_finish(self, device_place);
  return self->result.status == TANDEM_OK;
}

gboolean evaluate_part(TandemInterpreter *self, const Source *source, const Part *part,
                       CommandLines *lines) {
  Run run = {.self = self, .source = source, .part = part, .lines = lines};
  gboolean succeeded = prepare_commands(&run) &&
                       (!part->has_code || (build(&run) && run_code(&run))) &&
                       run_commands_before(&run, G_MAXUINT);

  for (int side = 0; side < SIDES; side++)
    g_clear_pointer(&run.code[side], compiled_cell_free);
  return run.bound.end ? array_bounds_evaluate(self, source, part, &run.bound) : succeeded;
}

static GArray *split(TandemInterpreter *self, const Source *source, const char *text, guint line,
                     const CommandLines *lines) {
  g_autoptr(GError) error = NULL;
  CellRules rules = {
      .ends_part = command_ends_part, .is_valid = command_is_valid, .decided = lines->decided};
  GArray *parts = cell_split(text, line, &rules, &error);
  if (!parts) {
    g_autofree char *place = g_strdup_printf("%s:%u", source->name, line);
    call_fail(self, place, "%s", error->message);
  }
  return parts;
}

void evaluate_cell(TandemInterpreter *self, const Source *source, const char *text, guint line) {
  if (notebook_take_cell(self, source, text, line))
    return;
  g_auto(CommandLines) lines = command_lines_new();
  g_autoptr(GArray) parts = split(self, source, text, line, &lines);
  if (parts && !source->is_unseen)
    sources_add(self->sources, source->name, line, text);
  for (guint i = 0; parts && i < parts->len;) {
    const Part *part = &g_array_index(parts, Part, i++);
    lines.has_changed = FALSE;
    if (evaluate_part(self, source, part, &lines))
      continue;
    GArray *rest = lines.has_changed ? split(self, source, part->start, part->line, &lines) : NULL;
    g_array_unref(parts);
    parts = rest;
    i = 0;
  }
}

static void note_found(TandemInterpreter *self, void *address) { self->found = address; }

void *evaluate_address(TandemInterpreter *self, const Source *source, const char *code,
                       guint line) {
  executor_bind(self->executor, "__tandem_found", note_found, self);
  self->found = NULL;
  evaluate_cell(self, source, code, line);
  return self->found;
}

// In a notebook, as under Jupyter, exit ends only its cell, and any status but 0 fails that.
static void evaluate_notebook_cell(TandemInterpreter *self, const Source *source,
                                   const FileCell *cell) {
  TandemResult *result = &self->result;
  int earlier_status = result->exit_status;
  if (cell->is_python)
    call_say(self, TANDEM_MESSAGE_DIAGNOSTIC, "%s: note: skipped, since it is Python\n",
             cell->name);
  else
    evaluate_cell(self, source, cell->text, cell->line);
  if (result->status == TANDEM_EXITED)
    result->status = TANDEM_OK;
  if (result->has_exit_status && result->exit_status != 0)
    call_fail(self, cell->name, "the program ended with status %d", result->exit_status);
  if (cell->may_fail && result->status == TANDEM_FAILED && !result->was_interrupted)
    result->status = TANDEM_OK;
  if (result->status == TANDEM_OK)
    result->exit_status = earlier_status;
}

void evaluate_file(TandemInterpreter *self, const char *path, unsigned flags) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GArray) cells = (notebook_is_path(path) ? notebook_read : cell_read_file)(path, &error);
  if (!cells) {
    call_fail(self, NULL, "%s", error->message);
    return;
  }
  g_autofree char *directory = g_path_get_dirname(path);
  TandemResult *result = &self->result;
  gboolean has_failed = FALSE;
  for (guint i = 0; i < cells->len && result->status == TANDEM_OK; i++) {
    // A main that returns decides for its own cell, but not for those that failed around it.
    gboolean had_exit_status = result->has_exit_status;
    result->has_exit_status = FALSE;
    const FileCell *cell = &g_array_index(cells, FileCell, i);
    if (cell->name)
      evaluate_notebook_cell(self, &(Source){cell->name, directory, flags}, cell);
    else
      evaluate_cell(self, &(Source){path, directory, flags}, cell->text, cell->line);
    has_failed |= result->status == TANDEM_FAILED && !result->has_exit_status;
    result->has_exit_status |= had_exit_status;
    if (result->status == TANDEM_FAILED && flags & TANDEM_KEEP_GOING)
      result->status = TANDEM_OK;
  }

  if (has_failed && result->status != TANDEM_EXITED && result->exit_status == 0)
    result->has_exit_status = FALSE;
  if (has_failed)
    call_set_status(self, TANDEM_FAILED);
}
