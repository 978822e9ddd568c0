#include "host/link/storage.h"

#include <sys/mman.h>

static const gsize PAGE = 4096, CHUNK_BYTES = 1 << 20;

typedef struct {
  char *start;
  gsize size;
} Chunk;

struct Storage {
  GArray *chunks;
  gsize next, end;
};

static gsize round_up(gsize value, gsize multiple) {
  return (value + multiple - 1) & ~(multiple - 1);
}

static void chunk_unmap(Chunk *chunk) { munmap(chunk->start, chunk->size); }

Storage *storage_new(void) {
  Storage *storage = g_new0(Storage, 1);
  storage->chunks = g_array_new(FALSE, FALSE, sizeof(Chunk));
  g_array_set_clear_func(storage->chunks, (GDestroyNotify)chunk_unmap);
  return storage;
}

void storage_free(Storage *storage) {
  g_array_unref(storage->chunks);
  g_free(storage);
}

// Each chunk lies between two guard pages.
static gboolean add_chunk(Storage *storage, gsize size) {
  Chunk chunk = {.start =
                     mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                 .size = size + 2 * PAGE};
  if (chunk.start == MAP_FAILED)
    return FALSE;
  if (mprotect(chunk.start + PAGE, size, PROT_READ | PROT_WRITE) != 0) {
    chunk_unmap(&chunk);
    return FALSE;
  }
  g_array_append_val(storage->chunks, chunk);
  storage->next = (gsize)chunk.start + PAGE;
  storage->end = storage->next + size;
  return TRUE;
}

void *storage_allocate(Storage *storage, gsize size, gsize alignment) {
  size = MAX(size, 1);
  if (round_up(storage->next, alignment) + size > storage->end &&
      !add_chunk(storage, round_up(size + alignment, CHUNK_BYTES)))
    return NULL;
  gsize address = round_up(storage->next, alignment);
  storage->next = address + size;
  return (void *)address;
}

void storage_discard(void *address, gsize size) {
  gsize first = round_up((gsize)address, PAGE), end = ((gsize)address + size) & ~(PAGE - 1);
  if (first < end)
    madvise((void *)first, end - first, MADV_DONTNEED);
}
