#include "offload/commands/profile/report.h"

#include "offload/commands/display/text.h"
#include "offload/commands/profile/timeline.h"

#include <math.h>

#define X(enumerator, name) name,
const char *const report_count_names[REPORT_COUNT_COUNT] = {REPORT_COUNTS(X)};
#undef X

char *report_place(CpuPlace place) {
  if (!place.file)
    return g_strdup("?");
  g_autofree char *name = g_path_get_basename(place.file);
  g_autofree char *safe_name = text_sanitize(name);
  return g_strdup_printf("%s:%u", safe_name, place.line);
}

static void fill_counts(Report *report) {
  const ProfileLine *total = &report->total;
  const ProfileTraffic *traffic = total->traffic;
  const guint64 counts[REPORT_COUNT_COUNT] = {
      [REPORT_INSTRUCTIONS] = llround(total->units[PROFILE_ISSUE]),
      [REPORT_FLOPS] = total->operations,
      [REPORT_DOUBLE_FLOPS] = total->double_operations,
      [REPORT_HALF_FLOPS] = total->half_operations,
      [REPORT_TENSOR_FLOPS] = total->tensor_operations,
      [REPORT_SECTORS] = traffic[PROFILE_LOADS].cost + traffic[PROFILE_STORES].cost,
      [REPORT_BANK_CONFLICTS] = traffic[PROFILE_SHARED].cost - traffic[PROFILE_SHARED].least_cost,
      [REPORT_DIVERGENT_BRANCHES] = total->divergent_branches,
      [REPORT_GLOBAL_BYTES] = traffic[PROFILE_LOADS].bytes + traffic[PROFILE_STORES].bytes,
      [REPORT_SHARED_BYTES] = traffic[PROFILE_SHARED].bytes,
      [REPORT_LOCAL_BYTES] = traffic[PROFILE_LOCAL].bytes,
      [REPORT_L2_BYTES] = llround(report->estimate.l2_bytes),
      [REPORT_DRAM_BYTES] = llround(report->estimate.dram_bytes)};
  for (int i = 0; i < REPORT_COUNT_COUNT; i++)
    report->counts[i] = (double)counts[i];
  if (counts[REPORT_DRAM_BYTES])
    report->intensity = report->counts[REPORT_FLOPS] / report->counts[REPORT_DRAM_BYTES];
}

// Takes ownership of the note.
static void add_note(Report *report, char *note) {
  if (g_ptr_array_find_with_equal_func(report->notes, note, g_str_equal, NULL))
    g_free(note);
  else
    g_ptr_array_add(report->notes, note);
}

static void add_notes(Report *report, const ProfileLaunches *launches) {
  const ProfileCode *code = launches->code;
  if (code->uncounted)
    add_note(report, g_strdup_printf("Its %s are not counted.", code->uncounted));
  if (launches->blocks_run < launches->blocks && code->branches_on_data)
    add_note(report, g_strdup("Its control flow depends on data, so the sample may mislead. "
                              "--all runs every block."));
  if (launches->follows_sample && (code->branches_on_data || code->indexes_by_data))
    add_note(report, g_strdup("It depends on data that an earlier, sampled launch may have left "
                              "unwritten. --all runs every block."));
  int target = (int)g_ascii_strtoll(code->target + strlen("sm_"), NULL, 10);
  if (target > report->card->family->capability)
    add_note(report, g_strdup_printf("It was compiled for sm_%d, and this card needs --arch sm_%d.",
                                     target, report->card->family->capability));
}

Report report_without_counts(Estimator *estimator, const char *linker_name, const char *problem) {
  g_autofree char *name = timeline_kernel_name(linker_name);
  return (Report){.card = estimator_card(estimator),
                  .name = text_sanitize(name),
                  .measured = NAN,
                  .problem = problem ? text_sanitize(problem) : NULL,
                  .notes = g_ptr_array_new_with_free_func(g_free)};
}

Report report_new(Estimator *estimator, const ProfileKernel *kernel) {
  Report report = report_without_counts(estimator, kernel->name, NULL);
  report.kernel = kernel;
  report.launches = kernel->launches;
  for (guint i = 0; i < kernel->configurations->len; i++) {
    const ProfileLaunches *launches = kernel->configurations->pdata[i];
    profile_line_add(&report.total, &launches->total);
    report.blocks += launches->blocks;
    report.blocks_run += launches->code->problem ? launches->blocks : launches->blocks_run;
    g_autofree char *problem =
        launches->code->problem ? text_sanitize(launches->code->problem) : NULL;
    if (!problem)
      add_notes(&report, launches);
    else if (!report.problem)
      report.problem = g_strdup_printf("Its PTX could not be counted: %s", problem);
  }
  if (!report.problem)
    report.estimate = estimator_run(estimator, kernel, ESTIMATE_AS_IT_IS, (CpuPlace){0});
  if (!report.problem && !report.estimate.occupancy.blocks)
    report.problem =
        g_strdup_printf("It cannot be launched on the %s, which lacks the %s for a block.",
                        report.card->title, report.estimate.occupancy.limit);
  fill_counts(&report);
  return report;
}

void report_clear(Report *report) {
  g_free(report->name);
  g_free(report->problem);
  g_ptr_array_unref(report->notes);
}
