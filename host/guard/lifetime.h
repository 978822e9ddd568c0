// Does for cells what the C and C++ runtimes do for a program: atexit handlers, destructors,
// thread-local variables and threads. Several of these functions replace libc's, with the Lifetime
// as an added first argument.
#pragma once
#include "host/guard/guard.h"
#include <pthread.h>

typedef struct Lifetime Lifetime;
typedef void (*EndingHandler)(const Ending *ending, void *data);

// A thread that fails interrupts the SignalWatch whose hooks have this data.
Lifetime *lifetime_new(const void *watch_data);
void lifetime_free(Lifetime *lifetime);

int lifetime_add_destructor(Lifetime *lifetime, void *function, void *object);
int lifetime_add_thread_destructor(Lifetime *lifetime, void *function, void *object);
G_GNUC_NORETURN void lifetime_exit(Lifetime *lifetime, int status);
int lifetime_create_thread(Lifetime *lifetime, pthread_t *handle, const pthread_attr_t *attributes,
                           void *function, void *argument);
// For std::thread, which would call pthread_create from inside libstdc++.
void lifetime_start_standard_thread(Lifetime *lifetime, pthread_t *thread, void **state);

// Destructors registered from now on belong to this variable's storage, or with NULL to none.
void lifetime_set_owner(Lifetime *lifetime, void *storage);
// Runs one variable's destructors, newest first, and returns whether it had any.
gboolean lifetime_destroy(Lifetime *lifetime, void *storage, gsize size, EndingHandler handler,
                          void *data);
// Runs this thread's thread-local destructors and then all the others, newest first.
void lifetime_destroy_all(Lifetime *lifetime, EndingHandler handler, void *data);

// Returns the key for lifetime_thread_local. It takes ownership of image, the initial bytes, which
// is NULL for zeros.
void *lifetime_add_thread_local(Lifetime *lifetime, void *image, gsize size, gsize alignment);
// This thread's copy.
void *lifetime_thread_local(void *key);

// Whether a thread that a cell started is still running.
gboolean lifetime_has_threads(Lifetime *lifetime);
// Takes the ending of the first such thread that did not simply return.
gboolean lifetime_take_thread_ending(Lifetime *lifetime, Ending *ending);
