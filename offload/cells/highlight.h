// Finds the parts of a cell that an editor shows in colour.
#pragma once
#include "tandem/tandem.h"
#include <glib.h>

// Returns an array of TandemSpan, which the caller owns, as tandem.h describes for
// tandem_highlight. takes_code says whether the argument of the command with that name is C++.
GArray *highlight_cell(const char *text, gboolean (*takes_code)(const char *command));
