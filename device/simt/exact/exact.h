// The exact engine: it runs each thread of a block as a fiber, on scalar code. It takes every
// kernel, gives threads the independent progress that a GPU does, and reports a deadlock.
#pragma once
#include "base/jit/native.h"
#include "device/cpu/worker.h"
#include "device/simt/simt.h"

typedef struct ExactCode ExactCode;

// The code serves any launch. level is of optimisation, and the rest is as for wide_code_new.
ExactCode *exact_code_new(const SimtKernel *kernel, int level, NativeJit *jit,
                          NativeResolver resolve, void *data, GError **error);
void exact_code_free(ExactCode *code);

// Whether a block might wait for another, or for the host.
gboolean exact_code_may_wait(const ExactCode *code);
// Runs blocks on the worker that blocks->context names. stack_limit is the least room that each
// thread has for recursion.
void exact_code_run(const ExactCode *code, const SimtBlocks *blocks, const guint32 block_size[3],
                    gsize stack_limit);

// A worker keeps its threads' stacks between runs.
void exact_block_free(ExactBlock *block);
// "block (x,y,z), thread (x,y,z)", or NULL if no thread is running. The caller frees it.
char *exact_block_describe_thread(const ExactBlock *block);
