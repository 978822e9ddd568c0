#include "host/guard/signals.h"

#include "base/util/progress.h"
#include "base/util/signal_chain.h"
#include <errno.h>
#include <execinfo.h>
#include <stdatomic.h>
#include <sys/ucontext.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

enum {
  HANDLER_STACK_BYTES = 256 << 10,
  TICK_MILLISECONDS = 5,
  // How long an interrupted library call is given to return before it is abandoned.
  GRACE_TICKS = 2000 / TICK_MILLISECONDS,
};

struct SignalWatch {
  SignalHooks hooks;
  pid_t thread;
  SignalWatch *outer; // The watch that this thread had open already, which waits for this one.
  Guard *outer_guard; // The guarded call inside which this watch began. The watch must not end it.
  void *stack;
  timer_t timer;
  gboolean has_timer;
  gboolean has_inner;          // Protected by the process's lock.
  _Atomic gboolean is_pending; // An interrupt for this watch alone, which a handler has yet to see.
  volatile int ticks;
  volatile gboolean is_watchdog;
};

static const int handled[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGINT};

// This is global because a signal handler takes no context. A handler cannot take the lock, so it
// reads neither the list nor another thread's watch, which that thread could be freeing.
static struct {
  GMutex lock;
  GSList *watches; // Newest first.
  _Atomic pid_t newest_thread;
  _Atomic SignalFaultHook on_fault;
  struct sigaction previous[NSIG];
} process;
static _Thread_local SignalWatch *volatile innermost;
static _Thread_local volatile gboolean is_taking_backtrace;

unsigned *__cxa_get_globals(void);

static void pass_on(int signal, siginfo_t *info, void *context) {
  signal_pass_on(&process.previous[signal], signal, info, context);
}

static const char *cause_of(int signal, const siginfo_t *info, greg_t stack) {
  switch (signal) {
  case SIGSEGV:
    return ABS((greg_t)info->si_addr - stack) < (1 << 16) ? "stack overflow" : "segmentation fault";
  case SIGBUS:
    return "bus error";
  case SIGFPE:
    return info->si_code == FPE_INTDIV ? "integer division by zero, or overflow"
                                       : "arithmetic fault";
  case SIGABRT:
    return "aborted";
  default:
    return "trap or illegal instruction";
  }
}

// The unwinder calls malloc, and so may be the first to find the heap damaged or locked.
static void abandon_trace(Guard *guard, gboolean heap_is_damaged) {
  guard->ending->is_abrupt = TRUE;
  guard->ending->broke_heap = heap_is_damaged;
  guard_leave(guard, *guard->ending->cause ? ENDING_FAILED : ENDING_INTERRUPTED);
}

// Returns whether the timer was running.
static gboolean program_timer(SignalWatch *watch, struct itimerspec times) {
  struct itimerspec earlier = {0};
  if (watch->has_timer)
    timer_settime(watch->timer, 0, &times, &earlier);
  return earlier.it_interval.tv_nsec > 0;
}

static gboolean set_timer(SignalWatch *watch, long milliseconds) {
  struct timespec period = {.tv_nsec = milliseconds * 1000000};
  return program_timer(watch, (struct itimerspec){.it_interval = period, .it_value = period});
}

// The first tick comes after two seconds, when any call that is not deadlocked has returned.
// Further ticks follow quickly.
static void set_watchdog(SignalWatch *watch) {
  watch->is_watchdog = TRUE;
  program_timer(watch, (struct itimerspec){.it_interval.tv_nsec = 100000, .it_value.tv_sec = 2});
}

void signals_begin_ending(Guard *guard, int signal, const siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  Ending *ending = guard->ending;
  g_strlcpy(ending->cause, cause_of(signal, info, registers[REG_RSP]), sizeof ending->cause);
  ending->is_bad_access = g_str_equal(ending->cause, "segmentation fault") &&
                          info->si_code != SI_KERNEL && info->si_code > 0;
  ending->address = info->si_addr;
  ending->may_lack_memory = signal == SIGABRT || signal == SIGTRAP;
  ending->is_abrupt = TRUE;
  guard->is_tracing = TRUE;
  if (ending->is_bad_access && (greg_t)info->si_addr == registers[REG_RIP]) {
    // A call through a bad pointer: the place to name is the caller's.
    registers[REG_RIP] = *(greg_t *)registers[REG_RSP] - 1;
    registers[REG_RSP] += sizeof(void *);
  }
}

static void on_fault(int signal, siginfo_t *info, void *context) {
  Guard *guard = guard_current();
  if (guard && guard->library_function) // library_calls.c handles its faults.
    guard = NULL;
  // If the stack is too damaged to unwind, the call ends with the frames found so far.
  if (guard && guard->is_tracing)
    abandon_trace(guard, signal == SIGABRT);
  process.on_fault(signal, info, context);
  if (!guard) {
    pass_on(signal, info, context);
    return;
  }
  signals_begin_ending(guard, signal, info, context);
  if (innermost && guard != innermost->outer_guard)
    set_watchdog(innermost);
  guard_trace(guard);
  guard_leave(guard, ENDING_FAILED);
}

// What unwinding from the interrupted instruction to the first frame of user code has found.
typedef struct {
  SignalWatch *watch;
  gboolean has_begun, is_whole, in_interpreter;
  void **return_slot; // Where the return address into user code is stored.
} StackScan;

static _Unwind_Reason_Code scan_frame(struct _Unwind_Context *context, void *data) {
  StackScan *scan = data;
  int is_interrupted = 0;
  void *address = (void *)_Unwind_GetIPInfo(context, &is_interrupted);
  scan->has_begun |= is_interrupted;
  if (!scan->has_begun)
    return _URC_NO_REASON;
  if (address == guard_trampoline_return ||
      scan->watch->hooks.is_user_code(address, scan->watch->hooks.data)) {
    scan->is_whole = TRUE;
    scan->return_slot = is_interrupted ? NULL : (void **)_Unwind_GetCFA(context) - 1;
    if (scan->return_slot && *scan->return_slot != address)
      scan->is_whole = FALSE;
    return _URC_END_OF_STACK;
  }
  scan->in_interpreter |= guard_is_own_code(address);
  return _URC_NO_REASON;
}

// User code can be stopped at any instruction, and a library while it waits in a system call. Any
// other library call is allowed to finish, and its return address is changed so that it returns to
// the guard.
static void stop_user_code(SignalWatch *watch, Guard *guard, const greg_t *registers) {
  StackScan scan = {.watch = watch};
  // The unwinder takes a lock, which an exception in flight or a backtrace may be holding.
  gboolean is_unwinding = __cxa_get_globals()[2] > 0 || is_taking_backtrace;
  if (watch->hooks.is_user_code((void *)registers[REG_RIP], watch->hooks.data)) {
    scan.is_whole = TRUE;
  } else if (!guard->is_diverted && !is_unwinding) {
    _Unwind_Backtrace(scan_frame, &scan);
    guard->ending->in_interpreter = scan.in_interpreter || !scan.is_whole;
  }
  if (scan.is_whole && !guard->is_diverted)
    guard_trace(guard);
  gboolean is_waiting = registers[REG_RAX] == -EINTR && !scan.in_interpreter;
  if (scan.is_whole && (!scan.return_slot || is_waiting)) {
    guard->ending->in_interpreter = FALSE;
    guard_leave(guard, ENDING_INTERRUPTED);
  }
  if (scan.is_whole) {
    *scan.return_slot = (void *)guard_diversion;
    guard->is_diverted = TRUE;
  }
  // A kernel's build always finishes, so it is never abandoned.
  if (!progress_is_compiling() && ++watch->ticks > GRACE_TICKS) {
    guard->ending->is_abrupt = TRUE;
    guard_leave(guard, ENDING_INTERRUPTED);
  }
}

static void interrupt_watch(SignalWatch *watch, gboolean is_tick, const greg_t *registers) {
  if (atomic_exchange(&watch->is_pending, FALSE) || !is_tick) {
    watch->hooks.on_interrupt(watch->hooks.data);
    watch->is_watchdog = FALSE;
    set_timer(watch, TICK_MILLISECONDS);
  }
  Guard *guard = guard_current();
  if (guard == watch->outer_guard)
    return;
  if (watch->is_watchdog)
    abandon_trace(guard, TRUE);
  if (!guard->is_tracing)
    stop_user_code(watch, guard, registers);
}

// A tick is for the thread that it arrives on. Any other SIGINT is for the newest watch.
static void on_interrupt(int signal, siginfo_t *info, void *context) {
  int saved = errno;
  gboolean is_tick = info->si_code == SI_TIMER;
  pid_t newest = process.newest_thread;
  if (!is_tick && !newest)
    pass_on(signal, info, context);
  else if (!is_tick && newest != gettid())
    tgkill(getpid(), newest, SIGINT);
  else if (innermost)
    interrupt_watch(innermost, is_tick, ((ucontext_t *)context)->uc_mcontext.gregs);
  errno = saved;
}

int signals_backtrace(void **addresses, int most) {
  is_taking_backtrace = TRUE;
  int count = backtrace(addresses, most);
  is_taking_backtrace = FALSE;
  return count;
}

void *signals_add_stack(void) {
  stack_t present;
  if (sigaltstack(NULL, &present) != 0 || !(present.ss_flags & SS_DISABLE))
    return NULL;
  stack_t stack = {.ss_sp = g_malloc(HANDLER_STACK_BYTES), .ss_size = HANDLER_STACK_BYTES};
  sigaltstack(&stack, NULL);
  return stack.ss_sp;
}

void signals_remove_stack(void *stack) {
  if (stack)
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  g_free(stack);
}

// The caller holds the lock. Only a timer's tick is sure to be handled on its own thread, so
// without a timer the interrupt stays pending unless this is the newest watch.
static void deliver_pending(SignalWatch *watch) {
  if (!watch->is_pending || watch->has_inner)
    return;
  if (watch->has_timer)
    set_timer(watch, TICK_MILLISECONDS);
  else if (watch == process.watches->data)
    tgkill(getpid(), watch->thread, SIGINT);
}

static void install_handlers(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(handled); i++) {
    gboolean is_fault = handled[i] != SIGINT;
    struct sigaction action = {.sa_sigaction = is_fault ? on_fault : on_interrupt,
                               .sa_flags = SA_SIGINFO | (is_fault ? SA_ONSTACK | SA_NODEFER : 0)};
    sigaction(handled[i], &action, &process.previous[handled[i]]);
  }
}

void signals_install_lasting(int signal, const struct sigaction *action,
                             struct sigaction *previous) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&process.lock);
  if (!process.watches) {
    sigaction(signal, action, previous);
    return;
  }
  *previous = process.previous[signal];
  process.previous[signal] = *action;
}

SignalWatch *signals_begin(const SignalHooks *hooks) {
  SignalWatch *watch = g_new(SignalWatch, 1);
  // Thread-local storage is allocated on first use, which must not happen in a signal handler.
  (void)__cxa_get_globals();
  *watch = (SignalWatch){.hooks = *hooks,
                         .thread = gettid(),
                         .outer = innermost,
                         .outer_guard = guard_current(),
                         .stack = signals_add_stack()};
  struct sigevent tick = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGINT};
  tick._sigev_un._tid = watch->thread;
  watch->has_timer = timer_create(CLOCK_MONOTONIC, &tick, &watch->timer) == 0;

  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&process.lock);
  if (watch->outer) {
    watch->outer->has_inner = TRUE;
    if (set_timer(watch->outer, 0))
      watch->outer->is_pending = TRUE;
  }
  innermost = watch;
  process.newest_thread = watch->thread;
  process.on_fault = hooks->on_fault;
  if (!process.watches)
    install_handlers();
  process.watches = g_slist_prepend(process.watches, watch);
  return watch;
}

void signals_end(SignalWatch *watch) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&process.lock);
  if (watch->has_timer) {
    watch->has_timer = FALSE;
    timer_delete(watch->timer);
  }
  process.watches = g_slist_remove(process.watches, watch);
  for (gsize i = 0; !process.watches && i < G_N_ELEMENTS(handled); i++)
    sigaction(handled[i], &process.previous[handled[i]], NULL);
  process.newest_thread = process.watches ? ((SignalWatch *)process.watches->data)->thread : 0;
  innermost = watch->outer;
  if (watch->outer) {
    watch->outer->has_inner = FALSE;
    deliver_pending(watch->outer);
  }
  signals_remove_stack(watch->stack);
  g_free(watch);
}

void signals_interrupt(const void *data) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&process.lock);
  for (GSList *link = process.watches; link; link = link->next) {
    SignalWatch *watch = link->data;
    if (watch->hooks.data == data) {
      watch->is_pending = TRUE;
      deliver_pending(watch);
    }
  }
}

void signals_stop_repeating(SignalWatch *watch) {
  set_timer(watch, 0);
  watch->is_watchdog = FALSE;
  watch->ticks = 0;
}

static void use_heap(void) {
  // Sizes that take the arena's lock, sort its free lists and reach its top.
  for (gsize size = 2048; size <= 65536; size *= 2) {
    void *volatile block = malloc(size);
    free(block);
  }
}

gboolean signals_heap_works(SignalWatch *watch) {
  Ending ending;
  set_watchdog(watch);
  guard_call(use_heap, NULL, NULL, NULL, &ending);
  signals_stop_repeating(watch);
  return ending.kind == ENDING_RETURNED;
}
