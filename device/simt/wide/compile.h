// One run of the wide engine's compiler.
#pragma once
#include "base/jit/native.h"
#include "device/simt/simt.h"
#include "device/simt/wide/variant.h"

typedef void (*WideRun)(const SimtBlocks *blocks);

typedef struct {
  NativeCode *native; // The caller frees it.
  WideRun run;
  gsize scratch_size;
} WideTier;

// The caller holds the tools' lock. Quick code builds several times faster, and runs as much
// slower.
gboolean wide_compile(WideTier *tier, const SimtKernel *kernel, const WideVariant *variant,
                      NativeJit *jit, NativeResolver resolve, gboolean is_quick, GError **reason);
