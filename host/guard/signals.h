// Signal handlers that turn a fault or Ctrl-C into the end of a guarded call. Handlers belong to
// the whole process, so they are there only between signals_begin and signals_end, and what is not
// theirs to handle goes to the handlers that they displaced.
#pragma once
#include <glib.h>
#include <signal.h>

typedef void (*SignalFaultHook)(int signal, siginfo_t *info, void *context);

// All are called from handlers.
typedef struct {
  // Offered each fault first, on any thread. It returns if the fault is not its own. Every watch
  // of a process gives the same function.
  SignalFaultHook on_fault;
  void (*on_interrupt)(void *data);
  gboolean (*is_user_code)(const void *address, void *data);
  void *data;
} SignalHooks;

typedef struct SignalWatch SignalWatch;

// Ctrl-C goes to the calling thread, of the newest watch if there are several. A thread ends its
// watches in the reverse order. Where the system has no timer to give, an interrupt is not
// repeated, and so cannot cut short a library call that neither waits nor returns.
SignalWatch *signals_begin(const SignalHooks *hooks);
void signals_end(SignalWatch *watch);
// Interrupts the watch whose hooks have this data, if there is one, as Ctrl-C would. It waits for
// the watches that began inside that one to end.
void signals_interrupt(const void *data);
// Stops pressing an interrupt that has had its effect.
void signals_calm(SignalWatch *watch);
// Whether malloc still works, where a fault may have left it locked or damaged.
gboolean signals_heap_works(SignalWatch *watch);

// Room for this thread's handlers to run when its stack has overflowed. NULL if it has some.
void *signals_add_stack(void);
void signals_remove_stack(void *stack);
