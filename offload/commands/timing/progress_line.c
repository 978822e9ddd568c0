#include "offload/commands/timing/progress_line.h"

#include "offload/session/call.h"

enum { UPDATE_MICROSECONDS = G_USEC_PER_SEC / 4 };

ProgressLine progress_line_new(Session *session, double quiet_seconds) {
  return (ProgressLine){.session = session,
                        .due = g_get_monotonic_time() + (gint64)(quiet_seconds * G_USEC_PER_SEC)};
}

void progress_line_clear(ProgressLine *progress) { g_free(progress->id); }

gboolean progress_line_is_due(const ProgressLine *progress) {
  return g_get_monotonic_time() >= progress->due;
}

void progress_line_show(ProgressLine *progress, const Page *page, gboolean is_interim) {
  TandemDisplay display = page_display(page);
  display.is_update = progress->id != NULL;
  display.is_interim = is_interim;
  if (is_interim && !progress->id)
    progress->id = g_uuid_string_random();
  display.id = progress->id;
  if (*display.text || display.is_update)
    call_display(progress->session, &display);
  progress->due = g_get_monotonic_time() + UPDATE_MICROSECONDS;
}
