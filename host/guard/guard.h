// Calls user code so that control comes back to the caller however the code ends: by returning, by
// exit, by an exception and, while the handlers of signals.h are installed, by a fault or an
// interrupt.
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
  gboolean is_abrupt;      // It was stopped inside a library, which may hold a lock.
  gboolean in_interpreter; // That library was the interpreter or the driver.
  gboolean broke_heap;
  gboolean broke_build;     // It was stopped during a kernel's build, which never finished.
  gboolean may_lack_memory; // It ended as code does that has run out of memory: bad_alloc, abort or
                            // trap.
  void *frames[48];         // Its backtrace, innermost first: an address in each instruction.
  int frame_count;
} Ending;

// Calls function(first, second, third).
void guard_call(void *function, void *first, void *second, void *third, Ending *ending);

// Whether this is in the interpreter's own code, which includes LLVM's.
gboolean guard_is_own_code(const void *address);

// These end the innermost guarded call of this thread. They return only if there is none.
void guard_exit(int status);
void guard_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

// These replace __cxa_guard_acquire, _release and _abort, so that a `static` whose initialiser was
// stopped by a fault or an interrupt is initialised again on its next use, as after an exception.
int guard_begin_static(gint64 *flag);
void guard_end_static(gint64 *flag);
void guard_abandon_static(gint64 *flag);

// The rest is for the files of this folder.
typedef struct Guard {
  sigjmp_buf resume;
  Ending *ending;
  struct Guard *outer;
  void *library_function; // Set for a call of library_calls.h, which lets exceptions pass.
  gint64 *statics[16];
  guint static_count;
  volatile gboolean is_tracing, is_diverted;
} Guard;

// As guard_call, under a guard whose ending has been set.
void guard_enter(Guard *guard, void *function, void *first, void *second, void *third);
Guard *guard_current(void);
// Fills in the ending's frames from the stack.
void guard_trace(Guard *guard);
G_GNUC_NORETURN void guard_leave(Guard *guard, EndingKind kind);
// guard_trampoline_return is the return address of the outermost frame of user code. A frame whose
// return address is set to guard_diversion ends the call as interrupted when it returns.
extern const char guard_trampoline_return[], guard_diversion[];
