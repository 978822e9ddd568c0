// Colours diagnostics for a terminal. It recognises them by their text, so that those from Clang,
// the linker and the device all look alike.
#pragma once
#include <glib.h>

// Adds colour codes to the whole lines of text from an offset on.
void color_diagnostics(GString *text, gsize start);
