#include "offload/commands/profile/commands.h"

#include "base/util/error.h"
#include "offload/commands/common/options.h"
#include "offload/commands/common/statement.h"
#include "offload/commands/profile/changes.h"
#include "offload/commands/profile/estimate_page.h"
#include "offload/commands/profile/profile_page.h"
#include "offload/commands/timing/stopwatch.h"
#include "offload/session/call.h"
#include "offload/session/checking.h"

#include <math.h>

static void add_kernels(Page *page, Session *session, const Profile *profile) {
  g_autoptr(Estimator) estimator = estimator_new(profile->card, session_toolkit(session));
  g_autoptr(GArray) reports = measuring_reports(&profile->measuring, estimator);
  for (guint i = 0; i < reports->len; i++) {
    const Report *report = &g_array_index(reports, Report, i);
    profile_page_add_kernel(page, session_sources(session), report);
    if (report->problem)
      continue;
    g_autofree char *summary = estimate_page_summary(report);
    g_autofree char *line = g_strdup_printf("Estimate: %s.", summary);
    page_add_line(page, line);
    changes_add(page, session, report);
    estimate_page_add_conclusions(page, estimator, report);
  }
  estimate_page_add_roofline(page, reports);
  if (checking_is_on(session) && reports->len)
    page_add_line(page, "These launches were not checked.");
}

Profile profile_begin(Session *session) {
  return (Profile){.measuring = measuring_start_profile(session),
                   .card = measuring_card(session, NULL, NULL)};
}

const GArray *profile_end(Session *session, const Profile *profile, gboolean shows) {
  measuring_stop(&profile->measuring);
  const GArray *entries = timeline_entries(profile->measuring.timeline);
  if (!shows)
    return entries;
  g_auto(Page) page = page_new();
  profile_page_add_times(&page, session_device(session), entries);
  if (profile->measuring.profiler)
    add_kernels(&page, session, profile);
  else
    page_add_line(&page, "For counts by source line, run it with --device cpu.");
  page_deliver(session, &page, NULL, NULL);
  return entries;
}

void profile_free(Session *session, const Profile *profile) {
  measuring_free(session, &profile->measuring);
}

// A nested command could stop the profiler, and %reset would free the runtime that it is using.
static const char *read_statement(const char *name, const char *argument,
                                  const CommandOption *options, GError **error) {
  const char *statement = options_read(argument, options, name, error);
  if (!statement || *statement != '%')
    return statement;
  error_set(error, "%%%s takes a statement, not a command", name);
  return NULL;
}

ACTION(profile) {
  g_autofree char *gpu = NULL;
  const char *statement =
      read_statement("profile", argument, (CommandOption[]){{"--gpu", &gpu}, {NULL}}, error);
  const Card *card = statement ? measuring_card(session, gpu, error) : NULL;
  if (!card)
    return FALSE;
  Profile measured = profile_begin(session);
  measured.card = card;
  gboolean succeeded = statement_run(
      session, source, line, strlen("%profile ") + (statement - argument), "", statement, "");
  if (call_status(session) == TANDEM_FATAL)
    return FALSE;
  profile_end(session, &measured, succeeded);
  profile_free(session, &measured);
  return succeeded;
}

// Appends the measured time, unless it is NaN, and then the estimate, which may be NULL.
static void add_times(Page *page, GString *title, const Device *device, double measured,
                      const char *estimate) {
  g_autofree char *time = isnan(measured) ? NULL : stopwatch_format(measured);
  g_string_append(title, ": ");
  if (time)
    g_string_append_printf(title, "%s measured on the %s; %s", time, device_name(device),
                           estimate ? "estimated " : "");
  page_add_title(page, g_string_append(title, estimate ? estimate : "no estimate")->str);
}

static void add_estimates(Page *page, const Device *device, Estimator *estimator,
                          const GArray *reports) {
  double total = 0, measured = 0;
  gboolean is_complete = TRUE;
  for (guint i = 0; i < reports->len; i++) {
    const Report *report = &g_array_index(reports, Report, i);
    g_autofree char *summary = report->problem ? NULL : estimate_page_summary(report);
    g_autoptr(GString) title = g_string_new(report->name);
    if (report->launches > 1)
      g_string_append_printf(title, ", %zu launches", report->launches);
    add_times(page, title, device, report->measured, summary);
    page_add_line(page, report->problem);
    is_complete &= !report->problem;
    if (report->problem)
      continue;
    estimate_page_add_details(page, report);
    estimate_page_add_conclusions(page, estimator, report);
    total += report->estimate.seconds;
    measured += report->measured;
  }
  g_autofree char *time = stopwatch_format(total);
  g_autoptr(GString) title = g_string_new("All kernels, one after another");
  if (reports->len > 1 && is_complete)
    add_times(page, title, device, measured, time);
  if (!reports->len)
    page_add_line(page, "The statement launched no kernel.");
}

static gboolean show_estimates(Session *session, const Measuring *measuring, const Card *card,
                               gboolean as_json, const char *path, GError **error) {
  g_autoptr(Estimator) estimator = estimator_new(card, session_toolkit(session));
  g_autoptr(GArray) reports = measuring_reports(measuring, estimator);
  g_auto(Page) page = page_new();
  if (!as_json) {
    add_estimates(&page, session_device(session), estimator, reports);
    return page_deliver(session, &page, path, error);
  }
  for (guint i = 0; i < reports->len; i++)
    estimate_page_append_json(page.text, estimator, &g_array_index(reports, Report, i));
  return path ? g_file_set_contents(path, page.text->str, -1, error)
              : command_output(session, g_strdup(page.text->str));
}

ACTION(estimate) {
  g_autofree char *gpu = NULL, *path = NULL;
  gboolean as_json = FALSE, runs_all = FALSE;
  const CommandOption options[] = {{"--gpu", &gpu},
                                   {"-o", &path},
                                   {"--json", NULL, &as_json},
                                   {"--all", NULL, &runs_all},
                                   {NULL}};
  const char *statement = read_statement("estimate", argument, options, error);
  const Card *card = statement ? measuring_card(session, gpu, error) : NULL;
  g_autoptr(Snapshot) snapshot = card ? snapshot_take(session, error) : NULL;
  Measuring measuring;
  if (!snapshot || !measuring_start(&measuring, session, snapshot, !runs_all, error))
    return FALSE;
  gboolean succeeded = statement_run(
      session, source, line, strlen("%estimate ") + (statement - argument), "", statement, "");
  if (call_status(session) == TANDEM_FATAL)
    return FALSE;
  measuring_stop(&measuring);
  gboolean is_restored = snapshot_restore(snapshot);
  if (!succeeded && !measuring.replica && profiler_has_skipped_blocks(measuring.profiler))
    call_report(session, TANDEM_MESSAGE_DIAGNOSTIC,
                "%s:%u: note: only a sample of the blocks ran; --all runs every block\n",
                source->name, line);
  succeeded =
      succeeded && is_restored && show_estimates(session, &measuring, card, as_json, path, error);
  measuring_free(session, &measuring);
  return succeeded;
}

const CommandType profile_commands[] = {
    {"estimate", "STATEMENT", "Estimate each kernel's time on a GPU, and say what bounds it",
     estimate, COMMAND_ENDS_PART,
     "It runs a sample of each launch's blocks on the CPU device, and then restores device "
     "memory.\n"
     "On a GPU it also runs each launch there, and gives the measured time beside the estimate.\n"
     "Options, which come first:\n"
     "  --gpu NAME  t4, v100, a100, a6000, rtx3090, rtx4090, l4, h100, b200 or another card\n"
     "  --all       run every block\n"
     "  --json      one line of JSON for each kernel\n"
     "  -o FILE     write the result to a file"},
    {"profile", "STATEMENT", "Time each launch and copy, and count what each source line costs",
     profile, COMMAND_ENDS_PART,
     "On the CPU device it counts, for each line of each kernel, what a GPU's warps would do:\n"
     "  sectors/load, sectors/store  32-byte sectors of global memory a request "
     "(sectors/requests)\n"
     "  bank conflicts               passes over shared memory's banks beyond those needed\n"
     "  divergent                    branches at which a warp's lanes parted/all its branches\n"
     "The line that wastes most comes first. --gpu NAME chooses the card for the estimated time."},
    {NULL},
};
