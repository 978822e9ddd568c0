// The functions that the prelude's display.h and show.h call in order to display data.
#pragma once
#include "offload/session/session.h"

// Defines those functions in a new executor.
void display_bind(Session *session);
