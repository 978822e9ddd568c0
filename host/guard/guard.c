// An exception is caught without C++: the frame that calls user code has a personality routine that
// accepts every exception. The unwinder calls it in the search phase, while the stack still shows
// the line of the throw, and again once the user's destructors have run.
#include "host/guard/guard.h"

#include "base/ir/ir.h"
#include "base/util/progress.h"
#include <stdio.h>
#include <unwind.h>

// From the Itanium C++ ABI.
typedef struct {
  void *vtable;
  const char *name;
} TypeInfo;
void *__cxa_begin_catch(void *exception);
void __cxa_end_catch(void);
const TypeInfo *__cxa_current_exception_type(void);
int __cxa_guard_acquire(gint64 *flag);
void __cxa_guard_release(gint64 *flag);
void __cxa_guard_abort(gint64 *flag);
extern const TypeInfo standard_exception __asm__("_ZTISt9exception");
_Bool class_catches(
    const TypeInfo *handler, const TypeInfo *thrown, void **object,
    unsigned depth) __asm__("_ZNK10__cxxabiv117__class_type_info10__do_catchEPKSt9type_infoPPvj");

static _Thread_local Guard *current;

Guard *guard_current(void) { return current; }

gboolean guard_is_own_code(const void *address) {
  extern __attribute__((visibility("hidden"))) const char __ehdr_start[], _etext[];
  return (const char *)address >= __ehdr_start && (const char *)address < _etext;
}

gintptr guard_trampoline(void *first, void *second, void *third, void *function);
_Unwind_Reason_Code guard_personality(int version, _Unwind_Action actions,
                                      _Unwind_Exception_Class language,
                                      struct _Unwind_Exception *exception,
                                      struct _Unwind_Context *context);
G_GNUC_NORETURN void guard_diverted(void);

__asm__(".pushsection .text\n"
        ".globl guard_trampoline, guard_trampoline_return, guard_diversion\n"
        ".hidden guard_trampoline, guard_trampoline_return, guard_diversion, guard_personality, "
        "guard_diverted\n"
        "guard_trampoline:\n"
        "  .cfi_startproc\n"
        "  .cfi_personality 0x1b, guard_personality\n"
        "  push %rax\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  call *%rcx\n"
        "guard_trampoline_return:\n"
        "  pop %rcx\n"
        "  .cfi_adjust_cfa_offset -8\n"
        "  ret\n"
        "  .cfi_undefined %rip\n"
        "  nop\n"
        "guard_diversion:\n"
        "  and $-16, %rsp\n"
        "  call guard_diverted\n"
        "  .cfi_endproc\n"
        ".popsection");

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data) {
  Ending *ending = data;
  int is_exact = 0;
  char *address = (char *)_Unwind_GetIPInfo(context, &is_exact);
  if (address == guard_trampoline_return || ending->frame_count == G_N_ELEMENTS(ending->frames))
    return _URC_END_OF_STACK;
  ending->frames[ending->frame_count++] = is_exact ? address : (void *)((gintptr)address - 1);
  return _URC_NO_REASON;
}

void guard_trace(Guard *guard) {
  guard->ending->frame_count = 0;
  guard->is_tracing = TRUE;
  _Unwind_Backtrace(add_frame, guard->ending);
  guard->is_tracing = FALSE;
}

void guard_leave(Guard *guard, EndingKind kind) {
  guard->ending->kind = kind;
  siglongjmp(guard->resume, 1);
}

__attribute__((used)) void guard_diverted(void) {
  current->ending->in_interpreter = FALSE;
  guard_leave(current, ENDING_INTERRUPTED);
}

static void describe_exception(struct _Unwind_Exception *exception, Ending *ending) {
  __cxa_begin_catch(exception);
  const TypeInfo *type = __cxa_current_exception_type();
  // A rethrown exception_ptr keeps its object elsewhere, and says so in the last byte of its class.
  void *object =
      (exception->exception_class & 0xff) == 1 ? ((void **)exception)[-10] : exception + 1;
  const char *what = NULL;
  if (class_catches(&standard_exception, type, &object, 1))
    what = ((const char *(*)(void *))(*(void ***)object)[2])(object);
  // There may be no memory left to demangle this name in.
  if (g_str_equal(type->name, "St9bad_alloc")) {
    g_strlcpy(ending->cause, "out of memory: uncaught exception of type std::bad_alloc",
              sizeof ending->cause);
    ending->may_lack_memory = TRUE;
    __cxa_end_catch();
    return;
  }
  g_autofree char *mangled = g_strconcat("_Z1x", type->name + (*type->name == '*'), NULL);
  g_autofree char *signature = ir_demangle(mangled); // x(TYPE)
  g_snprintf(ending->cause, sizeof ending->cause, "uncaught exception of type %.*s%s%s",
             (int)strlen(signature) - 3, signature + 2, what ? ": " : "", what ? what : "");
  __cxa_end_catch();
}

__attribute__((used)) _Unwind_Reason_Code guard_personality(
    G_GNUC_UNUSED int version, _Unwind_Action actions,
    G_GNUC_UNUSED _Unwind_Exception_Class language, struct _Unwind_Exception *exception,
    G_GNUC_UNUSED struct _Unwind_Context *context) {
  if (actions & _UA_FORCE_UNWIND || current->library_function) { // The first is pthread_exit.
    if (actions & _UA_CLEANUP_PHASE)
      current = current->outer;
    return _URC_CONTINUE_UNWIND;
  }
  if (actions & _UA_SEARCH_PHASE) {
    if (!current->is_diverted)
      guard_trace(current);
    return _URC_HANDLER_FOUND;
  }
  describe_exception(exception, current->ending);
  guard_leave(current, current->is_diverted ? ENDING_INTERRUPTED : ENDING_FAILED);
}

// A fault inside printf leaves its stream locked, and the device prints from other threads.
static void unlock_stream(FILE *stream) {
  if (ftrylockfile(stream) != 0)
    return;
  for (int depth = ((int *)stream->_lock)[1]; depth > 1; depth--)
    funlockfile(stream);
  funlockfile(stream);
}

void guard_enter(Guard *guard, void *function, void *first, void *second, void *third) {
  Ending *ending = guard->ending;
  *ending = (Ending){.kind = ENDING_RETURNED};
  const guint depth = progress_depth();
  guard->outer = current;
  if (sigsetjmp(guard->resume, TRUE) == 0) {
    current = guard;
    ending->value = guard_trampoline(first, second, third, function);
    current = guard->outer;
    return;
  }
  Guard *ended = current;
  current = ended->outer;
  ending->broke_build = progress_depth() != depth;
  for (guint i = MIN(ended->static_count, G_N_ELEMENTS(ended->statics)); i-- > 0;)
    __cxa_guard_abort(ended->statics[i]);
  unlock_stream(stdout);
  unlock_stream(stderr);
}

void guard_call(void *function, void *first, void *second, void *third, Ending *ending) {
  guard_enter(&(Guard){.ending = ending}, function, first, second, third);
}

void guard_exit(int status) {
  if (!current)
    return;
  current->ending->value = status;
  guard_trace(current);
  guard_leave(current, ENDING_EXITED);
}

void guard_fail(const char *format, ...) {
  if (!current)
    return;
  va_list arguments;
  va_start(arguments, format);
  g_vsnprintf(current->ending->cause, sizeof current->ending->cause, format, arguments);
  va_end(arguments);
  guard_trace(current);
  guard_leave(current, ENDING_FAILED);
}

int guard_begin_static(gint64 *flag) {
  int must_initialize = __cxa_guard_acquire(flag);
  if (must_initialize && current && current->static_count++ < G_N_ELEMENTS(current->statics))
    current->statics[current->static_count - 1] = flag;
  return must_initialize;
}

void guard_end_static(gint64 *flag) {
  if (current)
    current->static_count--;
  __cxa_guard_release(flag);
}

void guard_abandon_static(gint64 *flag) {
  if (current)
    current->static_count--;
  __cxa_guard_abort(flag);
}
