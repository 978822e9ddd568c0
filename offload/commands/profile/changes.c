#include "offload/commands/profile/changes.h"

#include "offload/commands/display/text.h"

#include <math.h>

enum { MOST_KERNELS = 256 };
// A smaller relative change than this is not mentioned.
#define LEAST_CHANGE 0.005

// The figures are for one launch.
typedef struct {
  GQuark name;
  const Card *card;
  double seconds, counts[REPORT_COUNT_COUNT];
} Record;

// When it is full, the oldest kernel is forgotten.
typedef struct {
  Record records[MOST_KERNELS];
  guint64 added;
} History;

static void add_change(GString *line, const char *name, double before, double now) {
  if (fabs(now - before) <= LEAST_CHANGE * before)
    return;
  g_autofree char *words = g_strdelimit(g_strdup(name), "_", ' ');
  g_string_append_printf(line, "%s%s ", line->len ? ", " : "", words);
  if (before && now)
    text_append(line, "%+.0f%%", 100 * (now / before - 1));
  else
    text_append(line, "%.0f → %.0f", before, now);
}

static void describe(Page *page, const Record *before, const Record *now) {
  g_autoptr(GString) line = g_string_new(NULL);
  if (before->card == now->card)
    add_change(line, "estimated time", before->seconds, now->seconds);
  // The counts from the L2 cache's on depend on the card, and already show in the time.
  for (int i = 0; i < REPORT_L2_BYTES; i++)
    add_change(line, report_count_names[i], before->counts[i], now->counts[i]);
  g_autofree char *sentence =
      g_strdup_printf("Since its last profile: %s.", line->len ? line->str : "no change");
  page_add_line(page, sentence);
}

void changes_add(Page *page, Session *session, const Report *report) {
  History *history = SESSION_STATE(session, History);
  double launches = (double)report->launches;
  Record now = {.name = g_quark_from_string(report->name),
                .card = report->card,
                .seconds = report->estimate.seconds / launches};
  for (int i = 0; i < REPORT_COUNT_COUNT; i++)
    now.counts[i] = report->counts[i] / launches;
  for (guint i = 0; i < MOST_KERNELS; i++)
    if (history->records[i].name == now.name) {
      describe(page, &history->records[i], &now);
      history->records[i] = now;
      return;
    }
  history->records[history->added++ % MOST_KERNELS] = now;
}
