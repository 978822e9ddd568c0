// Runs user code, and tells the user how and where it went wrong.
#include "offload/session/interpreter.h"

#include "offload/commands/timing/stopwatch.h"
#include "offload/session/checking.h"
#include "offload/session/locate.h"
#include <stdio.h>
#include <unistd.h>

// FILE:LINE of the innermost frame that is in the user's own source, or NULL.
static char *locate(TandemInterpreter *self, const Ending *ending) {
  for (int i = 0; i < ending->frame_count; i++) {
    guint64 offset = 0;
    GBytes *object = executor_object_at(self->executor, ending->frames[i], &offset);
    char *place = object ? locate_code(self, object, offset) : NULL;
    if (place)
      return place;
  }
  return NULL;
}

static void report_failure(TandemInterpreter *self, const Ending *ending, const char *place) {
  g_autofree char *exact = locate(self, ending);
  place = exact ? exact : place;
  if (ending->kind == ENDING_INTERRUPTED)
    call_fail(self, place, "interrupted");
  else if (!ending->is_bad_access)
    call_fail(self, place, "%s", ending->cause);
  else if (device_owns_address(self->device, ending->address))
    call_fail(self, place,
              "%s: host code used the device pointer %p; copy with cudaMemcpy, or allocate with "
              "cudaMallocManaged",
              ending->cause, ending->address);
  else if ((gsize)ending->address < 4096)
    call_fail(self, place, "%s: a null pointer was used", ending->cause);
  else
    call_fail(self, place, "%s: invalid memory access at %p", ending->cause, ending->address);
}

// Whether user code had called the interpreter, which then never returned, and may hold its locks.
// The innermost frames are those of the handler that made the list.
static gboolean ended_in_interpreter(TandemInterpreter *self, const Ending *ending) {
  int i = 0;
  while (i < ending->frame_count && guard_is_own_code(ending->frames[i]))
    i++;
  for (guint64 offset = 0;
       i < ending->frame_count && !executor_object_at(self->executor, ending->frames[i], &offset);
       i++)
    if (guard_is_own_code(ending->frames[i]))
      return TRUE;
  return FALSE;
}

static void report_ending(TandemInterpreter *self, const Ending *ending, const char *place) {
  if (ending->kind == ENDING_EXITED) {
    call_set_status(self, TANDEM_EXITED);
    self->result.has_exit_status = TRUE;
    self->result.exit_status = (int)ending->value;
  } else if (ending->is_abrupt && ending->is_hopeless) {
    call_give_up(self,
                 "interrupted inside a call that would not return, such as a wait for the GPU");
  } else if (ending->broke_heap ||
             (ending->is_abrupt && self->watch && !signals_heap_works(self->watch))) {
    call_give_up(self, "the heap is corrupted, most likely by a write outside an allocation");
  } else if (ending->broke_build || (ending->gave_up && ended_in_interpreter(self, ending))) {
    call_give_up(self, "Tandem ran out of memory, or failed, in a call that the cell made");
  } else {
    report_failure(self, ending, place);
  }
}

// A thread that fails interrupts the cell, and is then the one to report.
static gboolean conclude(TandemInterpreter *self, Ending *ending, const char *place) {
  gboolean was_interrupted = call_take_interrupt(self);
  if (lifetime_take_thread_ending(executor_lifetime(self->executor), ending) &&
      ending->kind == ENDING_FAILED) {
    g_strlcat(ending->cause, ", in another thread", sizeof ending->cause);
    self->result.was_interrupted = FALSE;
  }
  if (was_interrupted && (ending->kind == ENDING_RETURNED))
    ending->kind = ENDING_INTERRUPTED;
  if (ending->kind != ENDING_RETURNED)
    report_ending(self, ending, place);
  if (was_interrupted && self->result.status != TANDEM_FATAL)
    runtime_finish_cell(self->runtime, NULL);
  return ending->kind == ENDING_RETURNED;
}

gboolean run_call(TandemInterpreter *self, void *function, void *argument, const char *place) {
  Ending ending;
  if (self->stopwatch)
    stopwatch_start(self->stopwatch);
  guard_call(function, argument, NULL, NULL, &ending);
  return conclude(self, &ending, place);
}

gboolean run_function(TandemInterpreter *self, void *function, const char *place) {
  return run_call(self, function, NULL, place);
}

gboolean run_main(TandemInterpreter *self, const char *place) {
  // Each run gets the arguments as they were given, and getopt starts afresh.
  char **given = (char **)self->options->program_arguments;
  guint count = g_strv_length(given);
  g_autofree char **arguments = g_memdup2(given, (count + 1) * sizeof *arguments);
  optind = 1;
  self->main_is_waiting = FALSE;
  Ending ending;
  if (self->stopwatch)
    stopwatch_start(self->stopwatch);
  guard_call(executor_address(self->executor, "main", NULL), GUINT_TO_POINTER(count), arguments,
             environ, &ending);
  if (!conclude(self, &ending, place))
    return FALSE;
  self->result.has_exit_status = TRUE;
  self->result.exit_status = (int)ending.value;
  return TRUE;
}

static void report_destructor(const Ending *ending, void *self) {
  Ending copy = *ending;
  conclude(self, &copy, NULL);
}

gboolean run_destructors_of(TandemInterpreter *self, const char *variable) {
  gsize size = 0;
  void *storage = executor_address(self->executor, variable, &size);
  return storage && size &&
         lifetime_destroy(executor_lifetime(self->executor), storage, size, report_destructor,
                          self);
}

void run_all_destructors(TandemInterpreter *self) {
  lifetime_destroy_all(executor_lifetime(self->executor), report_destructor, self);
  run_finish(self, NULL);
}

static void finish(TandemInterpreter *self, GError **error) {
  if (self->stopwatch) {
    runtime_notice_resets(self->runtime); // So that it waits for a context that was started anew.
    stopwatch_stop(self->stopwatch);
  }
  runtime_finish_cell(self->runtime, error);
}

void run_finish(TandemInterpreter *self, const char *place) {
  if (self->result.status == TANDEM_FATAL)
    return;
  // Guarded, since the wait is for user code that may never end.
  g_autoptr(GError) error = NULL;
  Ending ending;
  guard_call(finish, self, &error, NULL, &ending);
  fflush(stdout);
  gboolean has_finished = conclude(self, &ending, place);
  if (self->result.status != TANDEM_FATAL)
    checking_report(self);
  if (has_finished && error)
    call_fail(self, place, "%s", error->message);
  if (self->result.status != TANDEM_FATAL && runtime_is_lost(self->runtime))
    call_give_up(self, "after that fault the GPU cannot be used again by this process");
}
