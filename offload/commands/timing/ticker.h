// A line of progress, which the result then replaces. It appears only once the work is slow.
#pragma once
#include "offload/commands/display/page.h"

typedef struct {
  TandemInterpreter *interpreter;
  char *id;   // NULL until something has been shown.
  gint64 due; // No line is shown before this.
} Ticker;

Ticker ticker_new(TandemInterpreter *self, double quiet_seconds);
void ticker_clear(Ticker *ticker);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ticker, ticker_clear)
gboolean ticker_is_due(const Ticker *ticker);
// The first line of an interim page is all that a terminal shows of it.
void ticker_show(Ticker *ticker, const Page *page, gboolean is_interim);
