#include "offload/session/run.h"

#include "host/guard/library_calls.h"
#include "offload/session/call.h"
#include "offload/session/checking.h"
#include "offload/session/locate.h"
#include "offload/session/private.h"
#include "offload/session/program.h"
#include "offload/session/rerun.h"
#include <stdio.h>
#include <unistd.h>

// FILE:LINE of the innermost frame that is in the user's own source, or NULL.
static char *locate(Session *session, const Ending *ending) {
  for (int i = 0; i < ending->frame_count; i++) {
    guint64 offset = 0;
    GBytes *object = executor_object_at(session->program.executor, ending->frames[i], &offset);
    char *place = object ? locate_code(session, object, offset) : NULL;
    if (place)
      return place;
  }
  return NULL;
}

static char *describe_failure(Session *session, const Ending *ending) {
  if (ending->kind == ENDING_INTERRUPTED)
    return g_strdup("interrupted");
  if (!ending->is_bad_access)
    return g_strdup(ending->cause);
  if (device_owns_address(session->device, ending->address))
    return g_strdup_printf("%s: host code used the device pointer %p; copy with cudaMemcpy, or "
                           "allocate with cudaMallocManaged",
                           ending->cause, ending->address);
  if ((gsize)ending->address < 4096)
    return g_strdup_printf("%s: a null pointer was used", ending->cause);
  return g_strdup_printf("%s: invalid memory access at %p", ending->cause, ending->address);
}

static void report_failure(Session *session, const Ending *ending, const char *place) {
  g_autofree char *exact = locate(session, ending), *message = describe_failure(session, ending);
  call_fail(session, exact ? exact : place, "%s", message);
}

char *run_module_call(Session *session, void *function, void *argument) {
  Ending ending;
  library_call(function, argument, &ending);
  if (ending.kind == ENDING_RETURNED)
    return NULL;
  g_autofree char *place = NULL, *message = describe_failure(session, &ending);
  for (int i = 0; !place && i < ending.frame_count; i++)
    place = locate_linked_code(session, ending.frames[i]);
  return g_strdup_printf("%s%serror: %s\n", place ? place : "", place ? ": " : "", message);
}

// Whether the code ended inside a function of Tandem's that user code had called. That function
// never returned, so it may still hold locks. The innermost frames are skipped, since they belong
// to the handler that took the backtrace.
static gboolean ended_in_interpreter(Session *session, const Ending *ending) {
  int i = 0;
  while (i < ending->frame_count && guard_is_own_code(ending->frames[i]))
    i++;
  for (guint64 offset = 0;
       i < ending->frame_count &&
       !executor_object_at(session->program.executor, ending->frames[i], &offset);
       i++)
    if (guard_is_own_code(ending->frames[i]))
      return TRUE;
  return FALSE;
}

static void report_ending(Session *session, const Ending *ending, const char *place) {
  if (ending->kind == ENDING_EXITED) {
    call_set_status(session, TANDEM_EXITED);
    call_set_exit_status(session, (int)ending->value);
  } else if (ending->is_abrupt && ending->in_interpreter) {
    call_fail_fatally(
        session, "interrupted inside a call that would not return, such as a wait for the GPU");
  } else if (ending->broke_heap || (ending->is_abrupt && session->call.watch &&
                                    !signals_heap_works(session->call.watch))) {
    call_fail_fatally(session,
                      "the heap is corrupted, most likely by a write outside an allocation");
  } else if (ending->broke_build ||
             (ending->may_lack_memory && ended_in_interpreter(session, ending))) {
    call_fail_fatally(session, "Tandem ran out of memory, or failed, in a call that the cell made");
  } else {
    report_failure(session, ending, place);
  }
}

// Reports how a guarded call ended, and returns whether it returned normally. A thread that fails
// interrupts the cell, and in that case the thread's failure is reported instead of the interrupt.
static gboolean handle_ending(Session *session, Ending *ending, const char *place) {
  gboolean was_interrupted = call_take_interrupt(session);
  if (lifetime_take_thread_ending(session->program.lifetime, ending) &&
      ending->kind == ENDING_FAILED) {
    g_strlcat(ending->cause, ", in another thread", sizeof ending->cause);
    session->call.outcome.result.was_interrupted = FALSE;
  }
  if (was_interrupted && (ending->kind == ENDING_RETURNED))
    ending->kind = ENDING_INTERRUPTED;
  if (ending->kind != ENDING_RETURNED)
    report_ending(session, ending, place);
  if (was_interrupted && call_status(session) != TANDEM_FATAL)
    runtime_finish_cell(session->program.runtime, NULL);
  return ending->kind == ENDING_RETURNED;
}

void run_observe(Session *session, const RunObserver *observer) {
  session->run_observer = observer;
}

static void notify_call(const Session *session) {
  if (session->run_observer)
    session->run_observer->on_call(session->run_observer->data);
}

gboolean run_call(Session *session, void *function, void *argument, const char *place) {
  Ending ending;
  notify_call(session);
  guard_call(function, argument, NULL, NULL, &ending);
  return handle_ending(session, &ending, place);
}

gboolean run_main(Session *session, const char *name, const char *place) {
  // Each run gets the arguments as they were given, and getopt starts from the beginning.
  char **given = (char **)session->options->program_arguments;
  guint count = g_strv_length(given);
  g_autofree char **arguments = g_memdup2(given, (count + 1) * sizeof *arguments);
  optind = 1;
  session->program.main_is_deferred = FALSE;
  Ending ending;
  notify_call(session);
  guard_call(executor_address(session->program.executor, name, NULL), GUINT_TO_POINTER(count),
             arguments, environ, &ending);
  if (!handle_ending(session, &ending, place))
    return FALSE;
  call_set_exit_status(session, (int)ending.value);
  return TRUE;
}

gboolean run_take_deferred_main(Session *session) {
  gboolean was_deferred = session->program.main_is_deferred;
  session->program.main_is_deferred = FALSE;
  return was_deferred;
}

void run_deferred_main(Session *session) {
  if (!session->program.main_is_deferred || !program_link_name(session, "main", FALSE))
    return;
  run_main(session, "main", NULL);
  run_finish(session, NULL);
}

static void report_destructor(const Ending *ending, void *session) {
  Ending copy = *ending;
  handle_ending(session, &copy, NULL);
}

gboolean run_destructors_at(Session *session, void *storage, gsize size) {
  return lifetime_destroy(session->program.lifetime, storage, size, report_destructor, session);
}

gboolean run_destructors_of(Session *session, const char *variable) {
  gsize size = 0;
  void *storage = executor_address(session->program.executor, variable, &size);
  return storage && size && run_destructors_at(session, storage, size);
}

void run_all_destructors(Session *session) {
  lifetime_destroy_all(session->program.lifetime, report_destructor, session);
  run_finish(session, NULL);
}

static void finish(Session *session, GPtrArray *failures) {
  if (session->run_observer) {
    // The code may have reset a context, and the observer must wait for the one that replaced it.
    runtime_notice_resets(session->program.runtime);
    session->run_observer->on_finish(session->run_observer->data);
  }
  runtime_finish_cell(session->program.runtime, failures);
}

static void report_device_failure(Session *session, const RuntimeFailure *failure,
                                  const char *place) {
  place = failure->place ? failure->place : place;
  if (failure->kind == RUNTIME_FAILURE_EXPLAINED) {
    call_report(session, TANDEM_MESSAGE_DIAGNOSTIC, "%s%swarning: %s\n", place ? place : "",
                place ? ": " : "", failure->message);
    return;
  }
  call_fail(session, place, "%s", failure->message);
  if (!failure->is_handled)
    call_fail_program(session);
  if (failure->kind != RUNTIME_FAILURE_FAULT)
    return;
  if (session->is_executable && !checking_is_on(session) &&
      (device_is_gpu(session->device) || failure->code == CUDA_ERROR_ILLEGAL_ADDRESS))
    call_report(session, TANDEM_MESSAGE_DIAGNOSTIC,
                "note: run with TANDEM_CHECK=1 to see the first bad access\n");
  else if (device_is_gpu(session->device))
    rerun_advise(session);
  else if (failure->code == CUDA_ERROR_ILLEGAL_ADDRESS && !checking_is_on(session))
    call_report(session, TANDEM_MESSAGE_DIAGNOSTIC,
                "note: run %s to see the first bad access and the allocation that it missed\n",
                session->loans ? "under tandem.check()" : "with --check, or after %check on,");
}

static void note_device_failure(Session *session, const RuntimeFailure *failure,
                                const char *place) {
  static const CheckingFailure kinds[] = {[RUNTIME_FAILURE_CALL] = CHECKING_UNCHECKED_ERROR,
                                          [RUNTIME_FAILURE_BUILD] = CHECKING_UNBUILT_KERNEL,
                                          [RUNTIME_FAILURE_FAULT] = CHECKING_KERNEL_FAULT};
  if (failure->kind != RUNTIME_FAILURE_EXPLAINED)
    checking_note_failure(session, kinds[failure->kind], failure->place ? failure->place : place,
                          failure->message);
}

void run_finish(Session *session, const char *place) {
  if (call_status(session) == TANDEM_FATAL)
    return;
  // Guarded, since the wait is for user code that may never end.
  g_autoptr(GPtrArray) failures = runtime_failures_new();
  Ending ending;
  guard_call(finish, session, failures, NULL, &ending);
  fflush(stdout);
  gboolean has_finished = handle_ending(session, &ending, place);
  for (guint i = 0; has_finished && i < failures->len; i++)
    note_device_failure(session, failures->pdata[i], place);
  if (call_status(session) != TANDEM_FATAL)
    checking_report(session);
  for (guint i = 0; has_finished && i < failures->len; i++)
    report_device_failure(session, failures->pdata[i], place);
  if (call_status(session) != TANDEM_FATAL && !session->is_executable &&
      runtime_is_lost(session->program.runtime))
    call_fail_fatally(session, "after that fault the GPU cannot be used again by this process");
}
