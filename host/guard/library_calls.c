#include "host/guard/library_calls.h"

#include "base/util/signal_chain.h"
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <unwind.h>

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};

// This is global because a signal handler takes no context.
static struct {
  gboolean (*resolves)(const siginfo_t *info);
  struct sigaction previous[NSIG];
} process;

typedef struct {
  void *library;
  char *latest; // Recursion repeats one address, which then need not be looked up.
  gboolean has_begun, is_whole;
} FrameScan;

static void *library_at(const void *address) {
  Dl_info found;
  return dladdr(address, &found) ? found.dli_fbase : NULL;
}

static _Unwind_Reason_Code scan_frame(struct _Unwind_Context *context, void *data) {
  FrameScan *scan = data;
  int has_faulted = 0;
  char *address = (char *)_Unwind_GetIPInfo(context, &has_faulted);
  scan->has_begun |= has_faulted;
  if (!scan->has_begun || address == scan->latest)
    return _URC_NO_REASON;
  scan->latest = address;
  scan->is_whole = address == guard_trampoline_return;
  void *library = library_at(address);
  return library == scan->library || (has_faulted && library == library_at(gnu_get_libc_version()))
             ? _URC_NO_REASON
             : _URC_END_OF_STACK;
}

// Returns if the call cannot be ended safely.
static void end_call(Guard *guard, int signal, const siginfo_t *info, void *context) {
  signals_begin_ending(guard, signal, info, context);
  FrameScan scan = {.library = library_at(guard->library_function)};
  _Unwind_Backtrace(scan_frame, &scan);
  guard->is_tracing = FALSE;
  if (!scan.is_whole)
    return;
  guard_trace(guard);
  guard_leave(guard, ENDING_FAILED);
}

static void on_fault(int signal, siginfo_t *info, void *context) {
  int saved = errno;
  gboolean is_resolved = process.resolves(info);
  errno = saved;
  if (is_resolved)
    return;
  Guard *guard = guard_current();
  if (guard && guard->library_function && !guard->is_tracing && info->si_code > 0)
    end_call(guard, signal, info, context);
  signal_pass_on(&process.previous[signal], signal, info, context);
}

void library_calls_prepare(gboolean (*resolves)(const siginfo_t *info)) {
  static gsize once;
  if (!g_once_init_enter(&once))
    return;
  process.resolves = resolves;
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (gsize i = 0; i < G_N_ELEMENTS(faults); i++)
    signals_install_lasting(faults[i], &action, &process.previous[faults[i]]);
  g_once_init_leave(&once, 1);
}

void library_call(void *function, void *data, Ending *ending) {
  static GPrivate stack = G_PRIVATE_INIT(signals_remove_stack);
  static _Thread_local gboolean has_stack;
  if (!has_stack)
    g_private_set(&stack, signals_add_stack());
  has_stack = TRUE;
  guard_enter(&(Guard){.ending = ending, .library_function = function}, function, data, NULL, NULL);
}
