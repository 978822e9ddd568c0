// Finds what memory an address belongs to, and reads it without ever faulting.
#pragma once
#include "offload/session/session.h"

// An alignment that suits a copy of any element.
enum { REGION_ALIGNMENT = 256 };

typedef enum { REGION_HOST, REGION_DEVICE, REGION_MANAGED, REGION_PINNED } RegionKind;

typedef struct {
  RegionKind kind;
  int device;           // The ordinal of the device that allocated it.
  guint64 address;      // For a device variable, its address on the device and not its shadow's.
  guint64 start, size;  // Of the allocation or variable. size is 0 where that is not known.
  gboolean is_rounded;  // size is malloc's, and may be more than was asked for.
  const char *variable; // The linker name of the variable that holds the address, or NULL.
} Region;

Region region_find(Session *session, const void *pointer);
// Such as "device memory". The caller frees it.
char *region_describe(Session *session, const Region *region);
// The number of bytes from the address to the end of the region.
guint64 region_bytes_left(const Region *region);
// Fails once Ctrl-C has been pressed, so that a loop of reads needs no check of its own.
gboolean region_read(Session *session, const Region *region, guint64 offset, void *to, gsize size,
                     GError **error);
// Copies from the host's memory, and returns whether all of it could be read.
gboolean region_peek(guint64 address, void *to, gsize size);
