// Signal handlers that turn a fault or Ctrl-C into the end of a guarded call. Handlers belong to
// the whole process, so they are installed only between signals_begin and signals_end, and they
// pass any signal that is not for user code to the previous handlers.
#pragma once
#include "host/guard/guard.h"

#include <signal.h>

typedef void (*SignalFaultHook)(int signal, siginfo_t *info, void *context);

// All are called from handlers.
typedef struct {
  // Called first for each fault, on any thread. It returns if it does not handle the fault. Every
  // watch of a process must give the same function.
  SignalFaultHook on_fault;
  void (*on_interrupt)(void *data);
  gboolean (*is_user_code)(const void *address, void *data);
  void *data;
} SignalHooks;

typedef struct SignalWatch SignalWatch;

// Starts handling signals for the calling thread. If several threads have a watch, Ctrl-C goes to
// the newest. A thread must end its watches in reverse order. If no POSIX timer can be created, an
// interrupt is not repeated, and so cannot stop a library call that neither waits nor returns.
SignalWatch *signals_begin(const SignalHooks *hooks);
void signals_end(SignalWatch *watch);
// Interrupts the watch whose hooks have this data, if there is one, as Ctrl-C would. It waits for
// the watches that began inside that one to end.
void signals_interrupt(const void *data);
// Stops repeating an interrupt that has taken effect.
void signals_stop_repeating(SignalWatch *watch);
// Whether malloc still works, where a fault may have left it locked or damaged.
gboolean signals_heap_works(SignalWatch *watch);

// As backtrace, which Ctrl-C could otherwise interrupt while it holds the unwinder's lock.
int signals_backtrace(void **addresses, int most);

// Gives this thread an alternate signal stack, so that handlers can run after a stack overflow.
// Returns NULL if it has one already.
void *signals_add_stack(void);
void signals_remove_stack(void *stack);

// The rest is for library_calls.c.

// As sigaction, for a fault's handler that outlasts the watches. Theirs pass signals on to it.
void signals_install_lasting(int signal, const struct sigaction *action,
                             struct sigaction *previous);
// Records a fault in the guard's ending, and prepares the handler's context for a backtrace.
void signals_begin_ending(Guard *guard, int signal, const siginfo_t *info, void *context);
