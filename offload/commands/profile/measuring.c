#include "offload/commands/profile/measuring.h"

#include "device/target/arch.h"
#include "offload/commands/display/text.h"

#include <math.h>

static int attribute_of(Device *device, CUdevice_attribute attribute) {
  int value = 0;
  device_driver(device)->cuDeviceGetAttribute(&value, attribute,
                                              device_handle(device, device_current(device)));
  return value;
}

static const Card *find_own_card(Device *gpu) {
  // Memory moves data twice in each cycle, and its clock is in kilohertz.
  double gigabytes = 2e-6 * attribute_of(gpu, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                     attribute_of(gpu, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  return card_like(device_capability(gpu),
                   attribute_of(gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), gigabytes);
}

const Card *measuring_card(Session *session, const char *name, GError **error) {
  Device *device = session_device(session);
  if (name) {
    g_autofree char *safe_name = text_sanitize(name);
    return card_find(safe_name, error);
  }
  const Card *own = device_is_gpu(device) ? find_own_card(device) : NULL;
  return own ? own : card_for_capability(arch_find(device_arch(device), NULL)->number);
}

static Profiler *start_profiler(Session *session, Device *cpu, gboolean takes_samples) {
  const Device *device = session_device(session);
  return profiler_start(
      device_cpu(cpu),
      &(ProfileOptions){.library_folders = session_ir_tools(session)->library_folders,
                        .arch = device_arch(device),
                        .toolkit = session_toolkit(session),
                        .level = session_level(session),
                        .ptx_version = device_ptx_version(device),
                        .takes_samples = takes_samples,
                        .has_fresh_data = cpu != device});
}

// This keeps the build of the instrumented kernel out of the launch's time.
static void prepare(const TimelineLaunch *launch, void *profiler) {
  const CUlaunchConfig *config = launch->config;
  profiler_prepare(profiler, launch->function,
                   (guint32[]){config->gridDimX, config->gridDimY, config->gridDimZ},
                   (guint32[]){config->blockDimX, config->blockDimY, config->blockDimZ});
}

Measuring measuring_start_profile(Session *session) {
  Device *device = session_device(session);
  Profiler *profiler = device_is_gpu(device) ? NULL : start_profiler(session, device, FALSE);
  return (Measuring){
      .profiler = profiler,
      .timeline = timeline_start(session_runtime(session), profiler ? prepare : NULL, profiler)};
}

gboolean measuring_start(Measuring *measuring, Session *session, Snapshot *snapshot,
                         gboolean takes_samples, GError **error) {
  Device *device = session_device(session);
  *measuring = (Measuring){0};
  if (device_is_gpu(device)) {
    if (!(measuring->replica = replica_new(session, snapshot, error)))
      return FALSE;
    device = replica_device(measuring->replica);
    measuring->timeline = timeline_start(session_runtime(session), replica_run, measuring->replica);
  }
  measuring->profiler = start_profiler(session, device, takes_samples);
  return TRUE;
}

void measuring_stop(const Measuring *measuring) {
  if (measuring->timeline)
    timeline_stop(measuring->timeline);
  if (measuring->profiler)
    profiler_stop(measuring->profiler);
}

static const ProfileKernel *find_counts(const Measuring *measuring, const char *name) {
  const GPtrArray *kernels = profiler_kernels(measuring->profiler);
  for (guint i = 0; i < kernels->len; i++)
    if (g_str_equal(((ProfileKernel *)kernels->pdata[i])->name, name))
      return kernels->pdata[i];
  return NULL;
}

static Report report_from_replica(const Measuring *measuring, Estimator *estimator,
                                  const char *name) {
  const char *problem = replica_problem(measuring->replica, name);
  const ProfileKernel *kernel = find_counts(measuring, name);
  if (kernel && !problem)
    return report_new(estimator, kernel);
  g_autofree char *sentence =
      problem ? g_strdup_printf("It could not be counted on the CPU device: %s", problem)
              : g_strdup("On a GPU, graphs and the kernels of loaded modules are not counted.");
  return report_without_counts(estimator, name, sentence);
}

// The launches are those that the GPU has made.
static void add_measured(const Measuring *measuring, Estimator *estimator, GArray *reports) {
  const GArray *entries = timeline_entries(measuring->timeline);
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  for (guint i = 0; i < entries->len; i++) {
    const TimelineEntry *entry = &g_array_index(entries, TimelineEntry, i);
    if (!entry->kernel)
      continue;
    guint index = names->len;
    if (!g_ptr_array_find(names, entry->kernel, &index)) {
      Report added = report_from_replica(measuring, estimator, entry->kernel);
      added.launches = 0;
      added.measured = 0;
      g_array_append_val(reports, added);
      g_ptr_array_add(names, (char *)entry->kernel);
    }
    Report *report = &g_array_index(reports, Report, index);
    report->launches++;
    report->measured += entry->seconds < 0 ? NAN : entry->seconds;
  }
}

GArray *measuring_reports(const Measuring *measuring, Estimator *estimator) {
  const GPtrArray *kernels = profiler_kernels(measuring->profiler);
  GArray *reports = g_array_new(FALSE, FALSE, sizeof(Report));
  g_array_set_clear_func(reports, (GDestroyNotify)report_clear);
  if (measuring->replica)
    add_measured(measuring, estimator, reports);
  for (guint i = 0; !measuring->replica && i < kernels->len; i++) {
    Report report = report_new(estimator, kernels->pdata[i]);
    g_array_append_val(reports, report);
  }
  return reports;
}

void measuring_free(Session *session, const Measuring *measuring) {
  if (session_has_threads(session))
    return;
  if (measuring->timeline)
    timeline_free(measuring->timeline);
  if (measuring->profiler)
    profiler_free(measuring->profiler);
  if (measuring->replica)
    replica_free(measuring->replica);
}
