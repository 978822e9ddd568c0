// The C side of the interpreter's tests: it makes interpreters that record their lives, as a user's
// own ordering test would, and counts what the process holds.
#pragma once
#include <tandem/tandem.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const char *events[64]; // Step names, and "user's destructor".
  int count;
  int stop_at; // The step at which to make creation fail, or -1.
} Life;

// Sets the options' observer, and the CPU device unless they name one. Cells get
// `extern "C" void note_destructor(char *)` and `extern "C" char life`.
TandemInterpreter *shim_create(TandemOptions options, Life *life, char **error);

// tandem_emit for every kernel, with any number for the format, as C allows.
void *shim_emit(TandemInterpreter *interpreter, int format, size_t *size);

int shim_descriptors(void);
int shim_threads(void);
bool shim_has_children(void);
long shim_heap_bytes(void);
long shim_mappings(void);

#ifdef __cplusplus
}
#endif
