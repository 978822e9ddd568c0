// Compiles a kernel for the exact engine, which runs each thread of a block as a fiber, on scalar
// code. This engine accepts every kernel, gives threads the independent forward progress that a GPU
// does, and reports deadlocks. run.h runs the code.
#pragma once
#include "base/jit/native.h"
#include "device/simt/exact/run.h"

// The code serves launches of any shape. `level` is the optimisation level, and `resolve` receives
// `data` and gives the addresses of helpers. The caller holds the lock that guards the JIT and the
// module's context, both here and when it frees the code.
ExactCode *exact_code_new(const SimtKernel *kernel, int level, NativeJit *jit,
                          NativeResolver resolve, void *data, GError **error);
void exact_code_free(ExactCode *code);

// Whether a block might wait for another block or for the host.
gboolean exact_code_may_wait(const ExactCode *code);
