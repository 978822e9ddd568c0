// The wide engine's two tiers. A small launch usually ends sooner than optimised code could be
// built, so it starts on quick code. Once that has run for as long as optimising would take, one
// worker builds the optimised code, and every worker changes to it at its next block.
#include "device/simt/wide/wide.h"

#include "base/util/progress.h"
#include "device/simt/wide/compile.h"
#include <stdatomic.h>

enum { MOST_QUICK_THREADS = 1 << 16 };
// How many times longer than quick code optimised code takes to build.
enum { OPTIMIZING_COST = 4 };

struct WideCode {
  SimtKernel kernel;
  WideVariant variant;
  WideTools tools;
  WideTier quick, optimized;
  gsize scratch_size;
  _Atomic(WideRun) settled; // What runs from now on, or NULL while quick code is on trial.
  _Atomic gint64 microseconds_left;
  atomic_bool is_optimizing;
};

static gboolean is_small(const WideVariant *variant, const guint32 grid_size[3]) {
  double threads = 1;
  for (guint axis = 0; axis < 3; axis++)
    threads *= (double)grid_size[axis] * variant->block_size[axis];
  return threads <= MOST_QUICK_THREADS;
}

WideCode *wide_code_new(const SimtKernel *kernel, const WideVariant *variant,
                        const guint32 grid_size[3], const WideTools *tools, GError **reason) {
  const char *only = g_getenv("TANDEM_CPU_TIER");
  gboolean stays_quick = g_strcmp0(only, "quick") == 0;
  gboolean is_quick =
      stays_quick || (g_strcmp0(only, "optimized") != 0 && is_small(variant, grid_size));
  g_autofree WideCode *code = g_new(WideCode, 1);
  *code = (WideCode){*kernel, *variant, *tools};
  WideTier *tier = is_quick ? &code->quick : &code->optimized;
  gint64 start = g_get_monotonic_time();
  if (!wide_compile(tier, kernel, variant, tools->jit, tools->resolve, is_quick, reason))
    return NULL;
  code->scratch_size = tier->scratch_size;
  code->microseconds_left = OPTIMIZING_COST * (g_get_monotonic_time() - start) + 1;
  if (!is_quick || stays_quick)
    code->settled = tier->run;
  return g_steal_pointer(&code);
}

void wide_code_free(WideCode *code) {
  g_clear_pointer(&code->quick.native, native_code_free);
  g_clear_pointer(&code->optimized.native, native_code_free);
  g_free(code);
}

gsize wide_code_scratch_size(const WideCode *code) { return code->scratch_size; }

// Wider gangs may diverge where narrow ones did not, and be refused. Then quick code stays.
static void optimize(WideCode *code) {
  PROGRESS_COMPILING;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code->tools.lock);
  gboolean is_usable = wide_compile(&code->optimized, &code->kernel, &code->variant,
                                    code->tools.jit, code->tools.resolve, FALSE, NULL) &&
                       code->optimized.scratch_size <= code->scratch_size;
  code->settled = is_usable ? code->optimized.run : code->quick.run;
}

void wide_code_optimize(WideCode *code) {
  if (!code->settled && !atomic_exchange(&code->is_optimizing, TRUE))
    optimize(code);
}

static void run_on_trial(WideCode *code, SimtBlocks *blocks) {
  if (code->microseconds_left <= 0 && !atomic_exchange(&code->is_optimizing, TRUE)) {
    optimize(code);
    return;
  }
  SimtBlocks one = *blocks;
  one.count = 1;
  gint64 start = g_get_monotonic_time();
  code->quick.run(&one);
  gint64 spent = g_get_monotonic_time() - start;
  code->microseconds_left -= spent;
  blocks->count--;
  for (guint axis = 0; axis < 3 && ++blocks->first[axis] == blocks->grid_size[axis]; axis++)
    blocks->first[axis] = 0;
}

void wide_code_run(WideCode *code, const SimtBlocks *blocks) {
  SimtBlocks rest = *blocks;
  while (rest.count && !code->settled && !g_atomic_int_get(rest.stop))
    run_on_trial(code, &rest);
  WideRun run = code->settled;
  if (rest.count && run)
    run(&rest);
}
