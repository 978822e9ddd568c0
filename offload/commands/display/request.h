// One call of tandem::show, image, plot or compare, with its arguments sorted out.
#pragma once
#include "offload/commands/display/array.h"
#include "offload/commands/display/page.h"

typedef struct {
  TandemInterpreter *interpreter;
  GPtrArray *arrays;
  GArray *numbers; // Of double.
  GPtrArray *options;
  Page page; // It has the title already.
  gboolean verdict;
} Request;

// The last option of this name, or NULL.
const struct __tandem_argument *request_option(const Request *request, const char *name);
// An option's text, fit to show, or NULL. The caller frees it.
char *request_text(const Request *request, const char *name);
// The number at this position, as a count of something.
gboolean request_count(const Request *request, guint position, const char *what, guint64 *count,
                       GError **error);
// The same for an option, which leaves *count alone if it was not given.
gboolean request_option_count(const Request *request, const char *name, guint64 *count,
                              GError **error);
// Sets the ends from the range option, if that was given.
gboolean request_range(const Request *request, double *low, double *high, GError **error);

// Each writes the page, in the file of its name.
gboolean table_write(Request *request, GError **error);
gboolean image_write(Request *request, GError **error);
gboolean plot_write(Request *request, GError **error);
gboolean compare_write(Request *request, GError **error);
