#include "host/guard/builtins.h"

#define START_STANDARD_THREAD                                                                      \
  "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE"

static void *add_thread_local(void *lifetime, void *image, gsize size, gsize alignment) {
  return lifetime_add_thread_local(lifetime, image, size, alignment);
}

static gboolean has_threads(void *lifetime) { return lifetime_has_threads(lifetime); }

static void refuse_call(const char *reason) {
  guard_fail("%s", reason);
  g_error("%s", reason); // The embedding program made the call itself, outside any guard.
}

ExecutorProcess builtins_process(Lifetime *lifetime) {
  return (ExecutorProcess){.add_thread_local = add_thread_local,
                           .thread_local_address = lifetime_thread_local,
                           .has_threads = has_threads,
                           .refuse_call = refuse_call,
                           .data = lifetime};
}

static int add_exit_handler(Lifetime *lifetime, void *function) {
  // It is given an object, so that it is not taken for the destructor of an array.
  return lifetime_add_destructor(lifetime, function, lifetime);
}

static void fail_assertion(const char *condition, const char *file, unsigned line) {
  guard_fail("assertion failed: %s", condition);
  g_error("%s:%u: assertion failed: %s", file, line, condition);
}

void builtins_define(Executor *executor, Lifetime *lifetime) {
  executor_bind(executor, "__cxa_atexit", lifetime_add_destructor, lifetime);
  executor_bind(executor, "__cxa_thread_atexit", lifetime_add_thread_destructor, lifetime);
  executor_bind(executor, "atexit", add_exit_handler, lifetime);
  executor_bind(executor, "exit", lifetime_exit, lifetime);
  executor_bind(executor, "pthread_create", lifetime_create_thread, lifetime);
  executor_bind(executor, START_STANDARD_THREAD, lifetime_start_standard_thread, lifetime);
  executor_define(executor, "__assert_fail", fail_assertion);
  executor_define(executor, "__cxa_guard_acquire", guard_begin_static);
  executor_define(executor, "__cxa_guard_release", guard_end_static);
  executor_define(executor, "__cxa_guard_abort", guard_abandon_static);
}
