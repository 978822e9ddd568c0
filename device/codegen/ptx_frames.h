// Gives local variables 32-bit addresses from the start. LLVM computes them in 64 bits and then
// truncates them, and ptxas keeps a small array with a variable index in registers only if it can
// follow each address back to the frame.
#pragma once
#include <glib.h>

// The caller owns the result.
GBytes *ptx_narrow_frame_addresses(GBytes *ptx);
