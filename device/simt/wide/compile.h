// One run of the wide engine's compiler.
#pragma once
#include "device/simt/wide/wide.h"

typedef void (*WideRun)(const SimtBlocks *blocks);

typedef struct {
  NativeCode *native; // The caller frees it.
  WideRun run;
  gsize scratch_size;
} WideTier;

// The caller holds the tools' lock. Quick code builds several times faster, and runs as much
// slower.
gboolean wide_compile(WideTier *tier, const SimtKernel *kernel, const WideVariant *variant,
                      const WideTools *tools, gboolean is_quick, GError **reason);
