// What the program writes to standard output and standard error, and what it does when it cannot.
#pragma once
#include "session.h"

// Sets the callbacks that print. Their data must be the Session.
void output_prepare(TandemOptions *options);
// Flushes standard output, and says so if any of it was lost.
gboolean output_is_whole(void);
