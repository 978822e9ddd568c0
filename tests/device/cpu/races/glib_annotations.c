// GLib is not compiled with ThreadSanitizer, and builds its mutexes and reference counts on futexes
// and atomics that the sanitizer cannot see. The linker routes the calls through these wrappers,
// which tell the sanitizer the ordering that GLib guarantees.
#include <glib.h>
#include <sanitizer/tsan_interface.h>

void real_lock(GMutex *mutex) __asm__("__real_g_mutex_lock");
void real_unlock(GMutex *mutex) __asm__("__real_g_mutex_unlock");
void annotated_lock(GMutex *mutex) __asm__("__wrap_g_mutex_lock");
void annotated_unlock(GMutex *mutex) __asm__("__wrap_g_mutex_unlock");
void annotated_release(void *box) __asm__("__wrap_g_atomic_rc_box_release");

void annotated_lock(GMutex *mutex) {
  real_lock(mutex);
  __tsan_acquire(mutex);
}

void annotated_unlock(GMutex *mutex) {
  __tsan_release(mutex);
  real_unlock(mutex);
}

// Dropping any reference happens before the last owner frees the box.
void annotated_release(void *box) {
  __tsan_release(box);
  g_atomic_rc_box_release_full(box, __tsan_acquire);
}
