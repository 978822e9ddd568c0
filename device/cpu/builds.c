// The builds form a list that only grows, so launches can search it without a lock.
#include "device/cpu/builds.h"

#include "base/ir/debug.h"
#include "base/util/error.h"
#include "base/util/progress.h"
#include "device/cpu/clock.h"
#include "device/cpu/pool.h"

static void replace_thread(CpuBuilds *builds, GThread *thread) {
  GThread *last = atomic_exchange(&builds->ahead, thread);
  if (last)
    g_thread_join(last);
}

void cpu_builds_clear(CpuBuilds *builds) {
  replace_thread(builds, NULL);
  for (CpuBuild *build = builds->first, *next = NULL; build; build = next) {
    next = build->next;
    g_clear_pointer(&build->wide, wide_code_free);
    g_free(build->reason);
    g_free(build);
  }
  g_clear_pointer(&builds->exact, exact_code_free);
  g_mutex_clear(&builds->lock);
}

static WideVariant variant_of(const CpuBuilds *builds, const guint32 grid_size[3],
                              const guint32 block_size[3]) {
  return wide_variant(grid_size, block_size, cpu_memory_largest(builds->device->memory));
}

const CpuBuild *cpu_builds_find(const CpuBuilds *builds, const guint32 grid_size[3],
                                const guint32 block_size[3]) {
  WideVariant variant = variant_of(builds, grid_size, block_size);
  const CpuBuild *build = builds->first;
  while (build && memcmp(&build->variant, &variant, sizeof variant) != 0)
    build = build->next;
  return build;
}

static gboolean fall_back(CpuBuilds *builds, const GError *reason, GError **error) {
  if (builds->device->engine == CPU_ENGINE_WIDE && !builds->needs_exact)
    return error_set(error, "TANDEM_CPU_ENGINE is 'wide', but %s", reason->message);
  g_auto(NativeJitLoan) loan = native_jit_borrow(builds->device->jits);
  if (!builds->exact)
    builds->exact =
        exact_code_new(builds->simt, builds->level, loan.jit, builds->resolve, NULL, error);
  return builds->exact != NULL;
}

static CpuBuild *add_build(CpuBuilds *builds, WideVariant variant, const guint32 grid_size[3],
                           GError **error) {
  CpuDevice *device = builds->device;
  CpuBuild build = {.variant = variant, .next = builds->first};
  WideTools tools = {.jits = device->jits, .resolve = builds->resolve, .lock = &builds->lock};
  gint64 start = cpu_thread_nanoseconds();
  g_autoptr(GError) reason = NULL;
  if (device->engine == CPU_ENGINE_EXACT)
    error_set(&reason, "TANDEM_CPU_ENGINE is 'exact'");
  else if (builds->needs_exact)
    error_set(&reason, "a tool looks at each thread");
  else if (debug_is_prepared(builds->simt->module))
    error_set(&reason, "with -g, each thread runs by itself for the debugger");
  else
    build.wide = wide_code_new(builds->simt, &variant, grid_size, &tools, &reason);
  if (!build.wide) {
    if (!fall_back(builds, reason, error))
      return NULL;
    build.exact = builds->exact;
    build.reason = g_strdup(reason->message);
  }
  build.nanoseconds = cpu_thread_nanoseconds() - start;
  return builds->first = g_memdup2(&build, sizeof build);
}

static const CpuBuild *find_or_add(CpuBuilds *builds, const guint32 grid_size[3],
                                   const guint32 block_size[3], gboolean is_brief, GError **error) {
  PROGRESS_COMPILING;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builds->lock);
  const CpuBuild *build = cpu_builds_find(builds, grid_size, block_size);
  return build ? build
               : add_build(builds, variant_of(builds, grid_size, block_size),
                           is_brief ? (guint32[]){1, 1, 1} : grid_size, error);
}

const CpuBuild *cpu_builds_get(CpuBuilds *builds, const guint32 grid_size[3],
                               const guint32 block_size[3], gboolean is_brief, GError **error) {
  CpuDevice *device = builds->device;
  const CpuBuild *build = cpu_builds_find(builds, grid_size, block_size);
  if (!build) {
    guint64 start = cpu_nanoseconds();
    build = find_or_add(builds, grid_size, block_size, is_brief, error);
    cpu_queue_discount_build(device->queue, start);
  }
  if (build && build->wide && device->is_timed)
    wide_code_optimize(build->wide);
  return build;
}

typedef struct {
  CpuBuilds *builds;
  guint32 grid_size[3], block_size[3];
} Request;

static void *build_ahead(void *data) {
  g_autofree Request *request = data;
  find_or_add(request->builds, request->grid_size, request->block_size, FALSE, NULL);
  request->builds->device->builds_ahead--;
  return NULL;
}

gboolean cpu_builds_start(CpuBuilds *builds, const guint32 grid_size[3],
                          const guint32 block_size[3]) {
  Request *request = g_new(Request, 1);
  request->builds = builds;
  memcpy(request->grid_size, grid_size, sizeof request->grid_size);
  memcpy(request->block_size, block_size, sizeof request->block_size);
  builds->device->builds_ahead++;
  GThread *thread = cpu_start_thread(build_ahead, request);
  if (thread) {
    replace_thread(builds, thread);
  } else {
    builds->device->builds_ahead--;
    g_free(request);
  }
  return thread != NULL;
}
