// Finds where the C++ expressions on a command's line end, since only spaces may separate them.
#pragma once
#include "offload/cells/tokens.h"

// Where the expression that starts with this token ends: at a comma, or at the space before another
// expression. So "a + 1 n" and "a -1" are two each.
const char *expression_end(Token first);
// Fails for a line that leaves a bracket open, where the compiler could only complain of the code
// that a command puts after it.
gboolean expression_check_closed(const char *line, GError **error);
