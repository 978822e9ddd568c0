// The wide engine: it compiles a kernel in SIMT form so that the threads of a warp run as the lanes
// of masked vectors. Code is specific to a variant of launch. A kernel that it cannot prove to
// behave as on the exact engine is refused.
#pragma once
#include "base/jit/native.h"
#include "device/simt/simt.h"
#include "device/simt/wide/variant.h"

typedef struct WideCode WideCode;

// The bytes before shared memory that should be mapped. Loads such as `t > 0 ? tile[t - 1] : 0` are
// right without them, but x86 takes hundreds of cycles over an idle lane in an unmapped page.
enum { WIDE_SHARED_MARGIN = 128 };

// What code is built with. All of it must outlive the code, as must the kernel's module.
typedef struct {
  NativeJit *jit;
  NativeResolver resolve; // Gives the helpers' addresses.
  GMutex *lock;           // Guards the JIT and the module's context.
} WideTools;

// Returns NULL with the reason, such as "a loop may wait for another thread", for a kernel that
// must go to the exact engine. grid_size is the first launch's: a small one starts on code that is
// quick to build, unless TANDEM_CPU_TIER is "quick" or "optimized". The caller holds the tools'
// lock, as it does when it frees the code.
WideCode *wide_code_new(const SimtKernel *kernel, const WideVariant *variant,
                        const guint32 grid_size[3], const WideTools *tools, GError **reason);
void wide_code_free(WideCode *code);

// Builds the optimised code now, without waiting until the quick code has run for long enough.
void wide_code_optimize(WideCode *code);
// How many bytes SimtBlocks.scratch must have, for the threads' local memory.
gsize wide_code_scratch_size(const WideCode *code);
// Runs blocks on the calling thread, of which there may be many at once. Between blocks it may take
// the tools' lock and build better code. Within one it holds no lock or allocation, so a fault
// handler or helper may leave it by longjmp. It needs up to 2 MiB of stack.
void wide_code_run(WideCode *code, const SimtBlocks *blocks);
