// Finds what memory an address belongs to, and reads it without ever faulting.
#pragma once
#include "offload/session/interpreter.h"

// Enough for a copy of any element.
enum { REGION_ALIGNMENT = 256 };

typedef enum { REGION_HOST, REGION_DEVICE, REGION_MANAGED, REGION_PINNED } RegionKind;

typedef struct {
  RegionKind kind;
  int device;           // The number of the one that allocated it.
  guint64 address;      // For a device variable, not the one that host code knows it by.
  guint64 start, size;  // Of the allocation or variable. size is 0 where that is not known.
  gboolean is_rounded;  // size is malloc's, and may be more than was asked for.
  const char *variable; // The linker name of the one that it is in, or NULL.
} Region;

Region region_find(TandemInterpreter *self, const void *pointer);
// Such as "device memory". The caller frees it.
char *region_describe(TandemInterpreter *self, const Region *region);
// The bytes from the address to the end.
guint64 region_room(const Region *region);
// Fails once Ctrl-C has been pressed, so that a long job need not ask.
gboolean region_read(TandemInterpreter *self, const Region *region, guint64 offset, void *to,
                     gsize size, GError **error);
// Copies from the host's memory, and says whether all of it could be read.
gboolean region_peek(guint64 address, void *to, gsize size);

// heap.c: sets the start and size, if the address is in a block that malloc gave.
void heap_find(Region *region);
