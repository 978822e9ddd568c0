// Runs user code under a guard, and reports how and where it failed. In each function, place is the
// FILE:LINE to report if the failure cannot be located more exactly, or NULL.
#pragma once
#include "offload/session/session.h"

// Calls function(argument), and returns whether it returned normally.
gboolean run_call(Session *session, void *function, void *argument, const char *place);
// The same for a function of a module, on any thread and outside a call of the API. Returns NULL,
// or the message for a fault, which the caller frees.
char *run_module_call(Session *session, void *function, void *argument);
// Waits for the device, and reports what has gone wrong there or on another thread.
void run_finish(Session *session, const char *place);
// Runs the main that a cell left unrun under TANDEM_DEFER_MAIN, if there is one.
void run_deferred_main(Session *session);
// Returns whether there is such a main, and leaves it to the caller to run.
gboolean run_take_deferred_main(Session *session);

// Is told when user code runs, so that it can time that code.
typedef struct {
  void (*on_call)(void *data);   // Called before each call into user code.
  void (*on_finish)(void *data); // Called by run_finish, under its guard, before the wait.
  void *data;
} RunObserver;

// Sets the observer, which the caller keeps alive, or with NULL removes it.
void run_observe(Session *session, const RunObserver *observer);

// The rest is for the files of this folder.

// Calls main, which must be linked.
gboolean run_main(Session *session, const char *name, const char *place);
// Runs a variable's destructors, and returns whether it had any.
gboolean run_destructors_of(Session *session, const char *variable);
gboolean run_destructors_at(Session *session, void *storage, gsize size);
void run_all_destructors(Session *session);
