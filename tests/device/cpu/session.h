// C shims through which the tests reach what needs LLVM or C atomics.
#pragma once
#include <glib.h>

G_BEGIN_DECLS
#include "device/cpu/ranges.h"
#include "device/driver/cpu/cpu.h"

// Loads one kernel of kernels.cu on the current device. On failure, `log` says why.
CUresult session_load(const char *name, CUfunction *function, char *log, unsigned log_size);
G_END_DECLS
