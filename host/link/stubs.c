// Stubs fill a page of code, and each has its slot at the same offset in the page after.
#include "host/link/stubs.h"

#include <sys/mman.h>

enum { PAGE = 4096 };

typedef struct {
  void *target, *function, *data, *unused;
} Slot;

struct Stubs {
  GPtrArray *pages, *free;
};

// lea slot(%rip), %r10; jmp *(%r10). No call passes anything in r10.
static const guint8 stub_code[] = {0x4c, 0x8d, 0x15, (PAGE - 7) & 0xff, (PAGE - 7) >> 8, 0, 0,
                                   0x41, 0xff, 0x22};

__attribute__((naked)) static void call_bound(void) {
  __asm__("mov %r8, %r9\n mov %rcx, %r8\n mov %rdx, %rcx\n mov %rsi, %rdx\n mov %rdi, %rsi\n"
          "mov 16(%r10), %rdi\n jmp *8(%r10)");
}

static void unmap(void *page) { munmap(page, 2 * PAGE); }

Stubs *stubs_new(void) {
  Stubs *stubs = g_new(Stubs, 1);
  *stubs = (Stubs){g_ptr_array_new_with_free_func(unmap), g_ptr_array_new()};
  return stubs;
}

void stubs_free(Stubs *stubs) {
  g_ptr_array_unref(stubs->pages);
  g_ptr_array_unref(stubs->free);
  g_free(stubs);
}

void *stubs_allocate(Stubs *stubs) {
  if (stubs->free->len == 0) {
    guint8 *page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
      g_error("out of memory"); // As for any small allocation.
    for (gsize offset = 0; offset < PAGE; offset += sizeof(Slot))
      g_ptr_array_add(stubs->free, memcpy(page + offset, stub_code, sizeof stub_code));
    mprotect(page, PAGE, PROT_READ | PROT_EXEC);
    g_ptr_array_add(stubs->pages, page);
  }
  return g_ptr_array_steal_index_fast(stubs->free, stubs->free->len - 1);
}

void stubs_release(Stubs *stubs, void *stub) { g_ptr_array_add(stubs->free, stub); }

static Slot *slot_of(void *stub) { return (Slot *)((char *)stub + PAGE); }

void stub_point(void *stub, void *code) { g_atomic_pointer_set(&slot_of(stub)->target, code); }

void stub_bind(void *stub, void *function, void *data) {
  slot_of(stub)->function = function;
  slot_of(stub)->data = data;
  stub_point(stub, call_bound);
}
