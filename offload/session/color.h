// Colours diagnostics for a terminal. It goes by their form, so that Clang's, the linker's and the
// device's all look alike.
#pragma once
#include <glib.h>

// Adds colour codes to the whole lines of text from an offset on.
void color_diagnostics(GString *text, gsize start);
