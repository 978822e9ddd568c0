#include "device/runtime/trampoline.h"

#include "base/util/error.h"
#include <errno.h>
#include <sys/mman.h>

#define PAGE_CALLS 256

typedef struct __attribute__((packed)) {
  guint8 load[2]; // movabs $call, %r11
  const RuntimeCall *call;
  guint8 jump[3]; // jmp *(%r11)
  guint8 padding[3];
} Stub;

// The stubs of a page are all written at once, so that no page is ever writable and executable.
typedef struct Page {
  struct Page *next;
  Stub *stubs;
  guint used;
  RuntimeCall calls[PAGE_CALLS];
} Page;

struct Trampolines {
  Page *pages;
};

_Thread_local const RuntimeCall *runtime_call;
_Thread_local gboolean runtime_has_called_libcudart;

// Hidden and not static, so that the assembly can call it directly and by this name.
__attribute__((used, visibility("hidden"))) void *trampoline_enter(const RuntimeCall *call) {
  runtime_call = call;
  if (call->is_in_libcudart)
    runtime_has_called_libcudart = TRUE;
  if (call->needs_context)
    runtime_prepare_context(call->runtime);
  else
    device_enter(call->device);
  return call->function;
}

// Seven pushes leave the stack aligned for the call.
__attribute__((naked)) static void prologue(void) {
  __asm__("push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %r11\n"
          "mov %r11, %rdi\n"
          "call trampoline_enter\n"
          "pop %r11; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi\n"
          "jmp *%rax");
}

Trampolines *trampolines_new(void) { return g_new0(Trampolines, 1); }

static void page_free(Page *page) {
  if (page->stubs != MAP_FAILED)
    munmap(page->stubs, PAGE_CALLS * sizeof(Stub));
  g_free(page);
}

void trampolines_free(Trampolines *trampolines) {
  for (Page *page = trampolines->pages, *next = NULL; page; page = next) {
    next = page->next;
    page_free(page);
  }
  g_free(trampolines);
}

static gboolean add_page(Trampolines *trampolines, GError **error) {
  Page *page = g_new0(Page, 1);
  gsize size = PAGE_CALLS * sizeof(Stub);
  page->stubs = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (guint i = 0; page->stubs != MAP_FAILED && i < PAGE_CALLS; i++)
    page->stubs[i] = (Stub){{0x49, 0xbb}, &page->calls[i], {0x41, 0xff, 0x23}};
  if (page->stubs == MAP_FAILED || mprotect(page->stubs, size, PROT_READ | PROT_EXEC) != 0) {
    error_set(error, "cannot map memory for code: %s", g_strerror(errno));
    page_free(page);
    return FALSE;
  }
  page->next = trampolines->pages;
  trampolines->pages = page;
  return TRUE;
}

void *trampolines_add(Trampolines *trampolines, const RuntimeCall *call, GError **error) {
  if ((!trampolines->pages || trampolines->pages->used == PAGE_CALLS) &&
      !add_page(trampolines, error))
    return NULL;
  Page *page = trampolines->pages;
  page->calls[page->used] = *call;
  page->calls[page->used].prologue = prologue;
  return &page->stubs[page->used++];
}
