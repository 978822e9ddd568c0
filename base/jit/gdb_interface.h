// GDB's interface for code that is generated at run time, as its manual gives it.
#pragma once
#include <stdint.h>

typedef struct GdbEntry {
  struct GdbEntry *next, *previous;
  const char *object;
  uint64_t size;
} GdbEntry;

enum { GDB_REGISTER = 1, GDB_UNREGISTER };

typedef struct {
  uint32_t version, action;
  GdbEntry *relevant, *first;
} GdbDescriptor;
