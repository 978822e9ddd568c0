// A display while it is being written, in all its forms at once. Text given here must be clean.
#pragma once
#include "offload/session/interpreter.h"

typedef struct {
  GString *text, *terminal, *html;
  GString *svg; // If this is not empty, it stands in for the HTML.
  GBytes *png;
} Page;

Page page_new(void);
void page_clear(Page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

// Adds a line. These two add nothing for NULL or "".
void page_add_line(Page *page, const char *line);
void page_add_title(Page *page, const char *title);
// Adds cells, given row by row, of which the first row and column are headings.
void page_add_table(Page *page, const GPtrArray *cells, guint columns);
// The page as the API hands it out. It lasts as long as the page is not changed.
TandemDisplay page_display(const Page *page);
// Shows the page, or if path is not NULL writes the form that its extension names.
gboolean page_deliver(TandemInterpreter *self, const Page *page, const char *path, GError **error);
