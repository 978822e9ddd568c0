#include "host/guard/lifetime.h"

#include "host/guard/signals.h"
#include <stdio.h>
#include <unistd.h>

typedef struct {
  void *function, *object, *owner;
} Destructor;

typedef struct {
  Lifetime *lifetime;
  guint index;
  void *image;
  gsize size, alignment;
} ThreadLocal;

typedef struct {
  Lifetime *lifetime;
  GPtrArray *copies; // By ThreadLocal index.
  GArray *destructors;
  void *handler_stack;
  void *function, *argument; // Of a thread that a cell started.
} Thread;

struct Lifetime {
  pid_t process;
  const void *watch_data;
  pthread_key_t thread_key;
  GPtrArray *thread_locals;
  GMutex lock; // For the rest.
  GArray *destructors;
  GHashTable *threads;
  int running;
  Ending thread_ending;
  void *owner;
};

G_GNUC_NORETURN void throw_system_error(int code) __asm__("_ZSt20__throw_system_errori");

static void thread_free(Thread *thread) {
  g_ptr_array_unref(thread->copies);
  g_array_unref(thread->destructors);
  g_free(thread);
}

static Thread *thread_new(Lifetime *lifetime) {
  Thread *thread = g_new0(Thread, 1);
  *thread = (Thread){.lifetime = lifetime,
                     .copies = g_ptr_array_new_with_free_func(g_aligned_free),
                     .destructors = g_array_new(FALSE, FALSE, sizeof(Destructor))};
  g_mutex_lock(&lifetime->lock);
  g_hash_table_add(lifetime->threads, thread);
  g_mutex_unlock(&lifetime->lock);
  return thread;
}

static Thread *this_thread(Lifetime *lifetime) {
  if (!pthread_getspecific(lifetime->thread_key))
    pthread_setspecific(lifetime->thread_key, thread_new(lifetime));
  return pthread_getspecific(lifetime->thread_key);
}

typedef struct {
  void *start;
  gsize size;
} Range;

// Takes the newest destructor of a variable, or with NULL of any. Running one may add more.
static gboolean take_destructor(Lifetime *lifetime, GArray *list, const Range *owner,
                                Destructor *taken) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lifetime->lock);
  for (guint i = list->len; i-- > 0;) {
    *taken = g_array_index(list, Destructor, i);
    if (!owner || taken->owner == owner->start ||
        (gsize)taken->object - (gsize)owner->start < owner->size)
      return g_array_remove_index(list, i) != NULL;
  }
  return FALSE;
}

static gboolean run_destructors(Lifetime *lifetime, GArray *list, const Range *owner,
                                EndingHandler handler, void *data) {
  gboolean had_any = FALSE;
  for (Destructor destructor; take_destructor(lifetime, list, owner, &destructor); had_any = TRUE) {
    Ending ending;
    guard_call(destructor.function, destructor.object, NULL, NULL, &ending);
    if (ending.kind != ENDING_RETURNED)
      handler(&ending, data);
  }
  return had_any;
}

// Interrupts the cell, which may be waiting for this thread and would wait for ever.
static void note_thread_ending(const Ending *ending, void *data) {
  Lifetime *lifetime = data;
  g_mutex_lock(&lifetime->lock);
  if (lifetime->thread_ending.kind == ENDING_RETURNED)
    lifetime->thread_ending = *ending;
  g_mutex_unlock(&lifetime->lock);
  signals_interrupt(lifetime->watch_data);
}

static void forget_thread(Thread *thread) {
  Lifetime *lifetime = thread->lifetime;
  g_mutex_lock(&lifetime->lock);
  lifetime->running -= thread->function != NULL;
  g_hash_table_remove(lifetime->threads, thread);
  g_mutex_unlock(&lifetime->lock);
}

static void end_thread(void *data) {
  Thread *thread = data;
  Lifetime *lifetime = thread->lifetime;
  pthread_setspecific(lifetime->thread_key, thread);
  run_destructors(lifetime, thread->destructors, NULL, note_thread_ending, lifetime);
  pthread_setspecific(lifetime->thread_key, NULL);
  signals_remove_stack(thread->handler_stack);
  forget_thread(thread);
}

static void thread_local_free(ThreadLocal *variable) {
  g_free(variable->image);
  g_free(variable);
}

Lifetime *lifetime_new(const void *watch_data) {
  Lifetime *lifetime = g_new0(Lifetime, 1);
  lifetime->process = getpid();
  lifetime->watch_data = watch_data;
  pthread_key_create(&lifetime->thread_key, end_thread);
  g_mutex_init(&lifetime->lock);
  lifetime->thread_locals = g_ptr_array_new_with_free_func((GDestroyNotify)thread_local_free);
  lifetime->destructors = g_array_new(FALSE, FALSE, sizeof(Destructor));
  lifetime->threads = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)thread_free, NULL);
  return lifetime;
}

void lifetime_free(Lifetime *lifetime) {
  pthread_key_delete(lifetime->thread_key);
  g_hash_table_unref(lifetime->threads);
  g_array_unref(lifetime->destructors);
  g_ptr_array_unref(lifetime->thread_locals);
  g_mutex_clear(&lifetime->lock);
  g_free(lifetime);
}

int lifetime_add_destructor(Lifetime *lifetime, void *function, void *object) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lifetime->lock);
  // An array's destructor is registered with no object, so it is attributed to the variable being
  // initialised.
  Destructor destructor = {
      .function = function, .object = object, .owner = object ? NULL : lifetime->owner};
  g_array_append_val(lifetime->destructors, destructor);
  return 0;
}

int lifetime_add_thread_destructor(Lifetime *lifetime, void *function, void *object) {
  g_array_append_vals(this_thread(lifetime)->destructors,
                      &(Destructor){.function = function, .object = object}, 1);
  return 0;
}

void lifetime_set_owner(Lifetime *lifetime, void *storage) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lifetime->lock);
  lifetime->owner = storage;
}

gboolean lifetime_destroy(Lifetime *lifetime, void *storage, gsize size, EndingHandler handler,
                          void *data) {
  Range owner = {.start = storage, .size = size};
  gboolean was_thread_local =
      run_destructors(lifetime, this_thread(lifetime)->destructors, &owner, handler, data);
  return run_destructors(lifetime, lifetime->destructors, &owner, handler, data) ||
         was_thread_local;
}

void lifetime_destroy_all(Lifetime *lifetime, EndingHandler handler, void *data) {
  run_destructors(lifetime, this_thread(lifetime)->destructors, NULL, handler, data);
  run_destructors(lifetime, lifetime->destructors, NULL, handler, data);
}

void lifetime_exit(Lifetime *lifetime, int status) {
  // In a child that user code forked there is no interpreter to go back to.
  if (getpid() == lifetime->process)
    guard_exit(status);
  fflush(NULL);
  _exit(status);
}

static void *run_thread(void *data) {
  Thread *thread = data;
  pthread_setspecific(thread->lifetime->thread_key, thread);
  thread->handler_stack = signals_add_stack();
  Ending ending;
  guard_call(thread->function, thread->argument, NULL, NULL, &ending);
  if (ending.kind == ENDING_RETURNED)
    return (void *)ending.value;
  note_thread_ending(&ending, thread->lifetime);
  return NULL;
}

int lifetime_create_thread(Lifetime *lifetime, pthread_t *handle, const pthread_attr_t *attributes,
                           void *function, void *argument) {
  Thread *thread = thread_new(lifetime);
  thread->function = function;
  thread->argument = argument;
  g_mutex_lock(&lifetime->lock);
  lifetime->running++;
  g_mutex_unlock(&lifetime->lock);
  int failure = pthread_create(handle, attributes, run_thread, thread);
  if (failure)
    forget_thread(thread);
  return failure;
}

// A std::thread::_State has a virtual destructor, in two slots, and then _M_run.
static void *run_standard_thread(void *state) {
  void (**methods)(void *) = *(void (***)(void *))state;
  methods[2](state);
  methods[1](state);
  return NULL;
}

void lifetime_start_standard_thread(Lifetime *lifetime, pthread_t *thread, void **state) {
  int failure = lifetime_create_thread(lifetime, thread, NULL, run_standard_thread, *state);
  if (failure)
    throw_system_error(failure);
  *state = NULL;
}

void *lifetime_add_thread_local(Lifetime *lifetime, void *image, gsize size, gsize alignment) {
  ThreadLocal *variable = g_new(ThreadLocal, 1);
  *variable = (ThreadLocal){.lifetime = lifetime,
                            .index = lifetime->thread_locals->len,
                            .image = image,
                            .size = size,
                            .alignment = MAX(alignment, sizeof(void *))};
  g_ptr_array_add(lifetime->thread_locals, variable);
  return variable;
}

void *lifetime_thread_local(void *key) {
  ThreadLocal *variable = key;
  GPtrArray *copies = this_thread(variable->lifetime)->copies;
  if (variable->index >= copies->len)
    g_ptr_array_set_size(copies, (int)variable->index + 1);
  void **copy = &copies->pdata[variable->index];
  if (!*copy) {
    *copy = g_aligned_alloc0(1, (variable->size / variable->alignment + 1) * variable->alignment,
                             variable->alignment);
    if (variable->image)
      memcpy(*copy, variable->image, variable->size);
  }
  return *copy;
}

gboolean lifetime_has_threads(Lifetime *lifetime) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lifetime->lock);
  return lifetime->running > 0;
}

gboolean lifetime_take_thread_ending(Lifetime *lifetime, Ending *ending) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lifetime->lock);
  if (lifetime->thread_ending.kind == ENDING_RETURNED)
    return FALSE;
  *ending = lifetime->thread_ending;
  lifetime->thread_ending.kind = ENDING_RETURNED;
  return TRUE;
}
