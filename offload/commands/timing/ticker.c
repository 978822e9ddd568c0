#include "offload/commands/timing/ticker.h"

enum { TICK_MICROSECONDS = G_USEC_PER_SEC / 4 };

Ticker ticker_new(TandemInterpreter *self, double quiet_seconds) {
  return (Ticker){self, NULL, g_get_monotonic_time() + (gint64)(quiet_seconds * G_USEC_PER_SEC)};
}

void ticker_clear(Ticker *ticker) { g_free(ticker->id); }

gboolean ticker_is_due(const Ticker *ticker) { return g_get_monotonic_time() >= ticker->due; }

void ticker_show(Ticker *ticker, const Page *page, gboolean is_interim) {
  TandemDisplay display = page_display(page);
  display.is_update = ticker->id != NULL;
  display.is_interim = is_interim;
  if (is_interim && !ticker->id)
    ticker->id = g_uuid_string_random();
  display.id = ticker->id;
  if (*display.text || display.is_update)
    call_display(ticker->interpreter, &display);
  ticker->due = g_get_monotonic_time() + TICK_MICROSECONDS;
}
