// Calls user code so that however it ends, the caller goes on: by returning, by exit, by an
// exception, and, while signals.h's handlers are installed, by a fault or an interrupt.
#pragma once
#include <glib.h>
#include <setjmp.h>

typedef enum {
  ENDING_RETURNED,
  ENDING_EXITED,
  ENDING_FAILED,
  ENDING_INTERRUPTED,
} EndingKind;

typedef struct {
  EndingKind kind;
  gintptr value;    // What it returned, or the status that it passed to exit.
  char cause[1024]; // Why it failed.
  void *address;    // What a bad memory access touched.
  gboolean is_bad_access;
  gboolean is_abrupt;   // It was cut short inside a library, which may hold a lock.
  gboolean is_hopeless; // If so, that library was the interpreter's own, or the driver.
  gboolean broke_heap;
  gboolean broke_build; // A build that it set off never returned.
  gboolean gave_up; // It ended as code does that has run out of memory: bad_alloc, abort or trap.
  void *frames[48]; // Where it was, innermost first: an address in each instruction.
  int frame_count;
} Ending;

// Calls function(first, second, third).
void guard_call(void *function, void *first, void *second, void *third, Ending *ending);

// Whether this is in the interpreter's own code, which includes LLVM's.
gboolean guard_is_own_code(const void *address);

// These end the innermost guarded call of this thread. They return only if there is none.
void guard_exit(int status);
void guard_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

// In place of __cxa_guard_acquire, _release and _abort: a `static` whose initialiser was cut short
// is tried again, as after an exception.
int guard_begin_static(gint64 *flag);
void guard_end_static(gint64 *flag);
void guard_abandon_static(gint64 *flag);

// The rest is for signals.c.
typedef struct Guard {
  sigjmp_buf resume;
  Ending *ending;
  struct Guard *outer;
  gint64 *statics[16];
  guint static_count;
  volatile gboolean is_tracing, is_diverted;
} Guard;

Guard *guard_current(void);
// Fills in the ending's frames from the stack.
void guard_trace(Guard *guard);
G_GNUC_NORETURN void guard_leave(Guard *guard, EndingKind kind);
// What user code is called from, and an address to return to that ends it as interrupted.
extern const char guard_trampoline_return[], guard_diversion[];
