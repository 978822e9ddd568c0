// Creates and frees the checker's state for a launch, for each worker in the launch, and for each
// block.
#include "device/tools/check/private.h"

// The gap after each __shared__ variable keeps an overrun out of the next variable. Its size
// preserves the variables' alignment.
enum { SHARED_GAP = 128 };

static void run_free(void *data) {
  CheckRun *run = data;
  check_order_clear(run);
  for (guint rank = 0; rank < run->launch->thread_count; rank++)
    g_clear_pointer(&run->threads[rank].locals, g_array_unref);
  for (guint i = 0; i < run->shared_count; i++)
    g_free(run->shared_shadows[i]);
  g_hash_table_unref(run->released);
  g_hash_table_unref(run->raced);
  check_async_free(run->async);
  g_byte_array_unref(run->undo_log);
  g_free(run->site_states);
  g_free(run->shared_shadows);
  g_free(run->shared);
  g_free(run->shared_initialized);
  g_free(run);
}

static guint64 product(const guint32 size[3]) { return (guint64)size[0] * size[1] * size[2]; }

// The region that a site's pointer starts in, or NULL if that is not known.
static CheckRegion *origin_of(const CheckLaunch *launch, const ToolSite *site) {
  guint64 address = site->flags & CHECK_FROM_VARIABLE ? site->origin : 0;
  if (site->flags & CHECK_FROM_PARAMETER &&
      site->origin + sizeof address <= launch->kernel->base.lowered.parameter_bytes)
    memcpy(&address, launch->parameters + site->origin, sizeof address);
  return address ? check_find_global(launch->checker, address, 0) : NULL;
}

// Finds which kinds of access the launch can make to each region. Reads of a region that it cannot
// write need no records, nor do atomic operations on a region that it uses for nothing else.
static void survey_sites(CheckLaunch *launch) {
  for (guint number = 1; number < launch->kernel->sites->len; number++) {
    const ToolSite *site = tool_site(launch->kernel, number);
    launch->releases |= site->operation == CHECK_FENCE || site->flags & CHECK_RELEASES;
    launch->has_issues |= site->operation == CHECK_ISSUE;
    if (!check_is_access(site))
      continue;
    launch->library_signals |= !site->is_users && site->kind >= CHECK_ATOMIC_WRITE;
    if (!(site->flags & CHECK_MAY_BE_GLOBAL))
      continue;
    CheckRegion *region = origin_of(launch, site);
    guint kinds = GPOINTER_TO_UINT(g_hash_table_lookup(launch->kinds, region));
    g_hash_table_insert(launch->kinds, region, GUINT_TO_POINTER(kinds | 1U << site->kind));
  }
}

static void *begin_launch(CpuTool *tool, const CpuInstrumented *instrumented,
                          const CpuToolRequest *request) {
  const ToolKernel *kernel = (const ToolKernel *)instrumented;
  Checker *checker = (Checker *)tool;
  CheckLaunch *launch = g_new(CheckLaunch, 1);
  *launch = (CheckLaunch){.checker = checker,
                          .kernel = kernel,
                          .work = request->work,
                          .shape = request->shape,
                          .parameters = request->parameters,
                          .trace = checker->trace(checker->trace_data),
                          .thread_count = product(request->shape.block_size),
                          .is_thorough = instrumented->is_thorough,
                          .thread_shift = g_bit_storage(kernel->sites->len),
                          .runs = g_hash_table_new_full(NULL, NULL, NULL, run_free),
                          .shadows = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .kinds = g_hash_table_new(NULL, NULL),
                          .released = check_release_table_new()};
  launch->time_shift =
      launch->thread_shift + g_bit_storage(MAX(launch->thread_count, SIMT_WARP_SIZE) - 1);
  guint block_bits = g_bit_storage(product(request->shape.grid_size));
  launch->block_shift = MAX(63 - MIN(block_bits, 63), launch->time_shift + 1);
  g_mutex_init(&launch->lock);
  check_begin_launch(checker, request->work);
  survey_sites(launch);
  check_sample_begin(launch);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checker->lock);
  launch->serial = ++checker->launches;
  return launch;
}

static GArray *list_uses(const CheckLaunch *launch) {
  GArray *uses = g_array_new(FALSE, FALSE, sizeof(CheckUse));
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, launch->shadows);
  for (const CheckShadow *shadow = NULL; g_hash_table_iter_next(&iterator, NULL, (void **)&shadow);)
    if (shadow->wants_uses)
      check_shadow_list_uses(shadow, tool_site(launch->kernel, 0),
                             ((guint64)1 << launch->thread_shift) - 1, uses);
  return uses;
}

static void end_launch(void *data) {
  CheckLaunch *launch = data;
  GArray *uses = list_uses(launch);
  g_hash_table_unref(launch->runs);
  g_hash_table_unref(launch->shadows);
  g_hash_table_unref(launch->kinds);
  check_arena_clear(&launch->arena);
  g_hash_table_unref(launch->released);
  g_mutex_clear(&launch->lock);
  check_end_launch(launch->checker, launch->work, launch->kernel->base.lowered.name, launch->trace,
                   uses);
  g_free(launch);
}

static CheckShadow *shadow_new(CheckLaunch *launch, const CheckRegion *region) {
  return check_shadow_new(region, &launch->arena,
                          region->space == CHECK_SHARED ? G_MAXUINT64
                                                        : launch->checker->most_shadow_bytes);
}

CheckShadow *check_shadow_of(CheckRun *run, const CheckRegion *region) {
  CheckLaunch *launch = run->launch;
  if (region->space != CHECK_GLOBAL)
    return region->run ? region->run->shared_shadows[region - region->run->shared] : NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&launch->lock);
  CheckShadow *shadow = g_hash_table_lookup(launch->shadows, region);
  if (!shadow) {
    shadow = shadow_new(launch, region);
    shadow->kinds = GPOINTER_TO_UINT(g_hash_table_lookup(launch->kinds, region)) |
                    GPOINTER_TO_UINT(g_hash_table_lookup(launch->kinds, NULL));
    shadow->wants_uses = check_wants_uses(launch->checker, region);
    g_hash_table_insert(launch->shadows, (void *)region, shadow);
  }
  return shadow;
}

static void lay_out_shared(CheckRun *run, guint64 start) {
  CheckLaunch *launch = run->launch;
  const GArray *variables = launch->kernel->shared_variables;
  guint static_bytes = launch->kernel->base.lowered.shared_bytes;
  run->shared_start = start;
  run->shared_bytes = static_bytes + launch->shape.dynamic_shared_bytes;
  run->shared_initialized = g_malloc(run->shared_bytes + 1);
  run->shared = g_new0(CheckRegion, variables->len);
  run->shared_shadows = g_new(CheckShadow *, variables->len);
  run->shared_count = variables->len;
  for (guint i = 0; i < variables->len; i++) {
    const ToolSharedVariable *variable = &g_array_index(variables, ToolSharedVariable, i);
    run->shared[i] =
        (CheckRegion){.start = start + variable->offset,
                      .size = variable->offset == static_bytes ? launch->shape.dynamic_shared_bytes
                                                               : variable->size,
                      .initialized = run->shared_initialized + variable->offset,
                      .space = CHECK_SHARED,
                      .name = variable->name,
                      .run = run,
                      .made.code = variable->first_use};
    run->shared_shadows[i] = shadow_new(launch, &run->shared[i]);
  }
}

static CheckRun *run_new(CheckLaunch *launch, CpuWorker *worker, const SimtBlocks *blocks) {
  CheckRun *run = g_malloc0(sizeof *run + launch->thread_count * sizeof(CheckThread));
  run->observer = check_observer;
  run->launch = launch;
  run->worker = worker;
  run->sites = tool_site(launch->kernel, 0);
  run->site_states = g_new0(CheckSiteState, launch->kernel->sites->len);
  run->raced = g_hash_table_new(NULL, NULL);
  run->released = check_release_table_new();
  run->one_thread.lanes = 1;
  run->undo_log = g_byte_array_new();
  run->may_undo = !launch->is_thorough;
  run->parameters = (CheckRegion){.start = blocks->parameters,
                                  .size = launch->kernel->base.lowered.parameter_bytes,
                                  .space = CHECK_PARAMETERS};
  lay_out_shared(run, blocks->shared);
  run->async = launch->has_issues ? check_async_new(run) : NULL;
  return run;
}

static ExactObserver *begin_run(void *data, CpuWorker *worker, const SimtBlocks *blocks,
                                gboolean is_exact) {
  CheckLaunch *launch = data;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&launch->lock);
  CheckRun *run = g_hash_table_lookup(launch->runs, worker);
  // Another launch may have run on this worker since its last batch, and moved the worker's shared
  // memory.
  if (!run || run->shared_start != blocks->shared)
    g_hash_table_insert(launch->runs, worker, run = run_new(launch, worker, blocks));
  run->is_exact = is_exact;
  // The log of writes has nothing for copies in flight, or for what a cluster's other blocks have
  // seen.
  run->may_undo &= !run->async && !worker->cluster;
  worker->async_observer = run->async ? &check_async_observer : NULL;
  check_sample_begin_run(run);
  return &run->observer;
}

static void end_run(ExactObserver *observer, const SimtBlocks *blocks) {
  CheckRun *run = (CheckRun *)observer;
  if (!run->is_paused)
    check_pass_barrier(run);
  run->is_waiting = FALSE;
  check_sample_end_run(run, blocks->count);
}

void check_begin_block(CheckRun *run, const guint64 index[3]) {
  const guint32 *grid = run->launch->shape.grid_size;
  check_pass_barrier(run);
  run->block = index[0] + grid[0] * (index[1] + grid[1] * index[2]);
  run->first_arrival = run->other_arrival = (CheckArrival){0};
  memset(run->shared_initialized, FALSE, run->shared_bytes);
  for (guint i = 0; i < run->shared_count; i++)
    atomic_store_explicit(&run->shared[i].is_initialized, FALSE, memory_order_relaxed);
  for (guint i = 0; check_has_neighbours(run) && i < run->shared_count; i++)
    check_shadow_clear(run->shared_shadows[i]);
  check_order_begin_block(run);
  if (run->async)
    check_async_begin_block(run);
  check_pause_together(run);
  if (!run->has_thread_state && !run->is_exact)
    return;
  run->has_thread_state = FALSE;
  for (guint rank = 0; rank < run->launch->thread_count; rank++) {
    GArray *locals = run->threads[rank].locals;
    run->threads[rank] = (CheckThread){.locals = locals ? g_array_set_size(locals, 0) : NULL};
  }
}

// Unless checking is thorough, a kernel must do exactly what it does without the checker, even if
// it is wrong. So its shared memory has no gaps, and no access is skipped.
static CpuInstrumented *build(const CpuTool *tool, CpuDevice *device, LLVMModuleRef module,
                              G_GNUC_UNUSED const CpuPtxModule *ptx, GError **error) {
  gboolean is_thorough = cpu_tool_is_thorough(tool);
  LowerHooks hooks = {.passes = {[LOWER_STAGE_AS_WRITTEN] = check_mark_source,
                                 [LOWER_STAGE_INLINED] = check_mark_strict,
                                 [LOWER_STAGE_WITHOUT_PTX] = check_mark_accumulators,
                                 [LOWER_STAGE_LINKED] = check_instrument},
                      .shared_gap = is_thorough ? SHARED_GAP : 0,
                      .reports_bad_accesses = is_thorough};
  return tool_kernel_new(hooks, tool, device, module, error);
}

static gboolean is_thorough(const CpuTool *tool) { return ((const Checker *)tool)->is_thorough; }

const CpuToolOps check_ops = {
    .resolve = check_resolve,
    .has_gang_calls = TRUE,
    .build = build,
    .free = tool_kernel_free,
    .is_thorough = is_thorough,
    .admits = check_admits,
    .has_budget = check_has_budget,
    .charge_build = check_charge_build,
    .choose_blocks = check_choose_blocks,
    .begin_launch = begin_launch,
    .begin_run = begin_run,
    .end_run = end_run,
    .end_launch = end_launch,
};
