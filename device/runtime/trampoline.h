// CUDA's entry points take no context, yet two interpreters can be alive at once, and their cells
// can start threads. So cells call a few bytes of machine code, made for each runtime and name,
// that note whose call it is and jump on with the arguments untouched. x86-64 only.
#pragma once
#include "device/runtime/runtime.h"

typedef struct Trampolines Trampolines;

typedef struct {
  void (*prologue)(void); // Set by trampolines_add. The machine code expects it first.
  void *function;         // It must take no floating-point argument by value.
  Runtime *runtime;
  Device *device;
  const char *name;
  const char *symbol;     // The name with its ending for a per-thread stream, if it has one.
  gboolean needs_context; // A thread that has none is given one.
  gboolean has_per_thread_stream; // The null stream means cudaStreamPerThread.
  gboolean is_runtime_api;        // Other APIs leave cudaGetLastError alone.
  gboolean is_in_libcudart;
} RuntimeCall;

// The call that this thread entered last.
extern _Thread_local const RuntimeCall *runtime_call;
// Whether this thread has entered libcudart since that library was last asked for its error.
extern _Thread_local gboolean runtime_has_called_libcudart;

Trampolines *trampolines_new(void);
void trampolines_free(Trampolines *trampolines);
// The address to call in place of call->function. Not thread-safe.
void *trampolines_add(Trampolines *trampolines, const RuntimeCall *call, GError **error);
