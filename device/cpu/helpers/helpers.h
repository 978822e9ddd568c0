// The native functions that kernels call: the helpers that abi.h declares, and SLEEF's math.
#pragma once
#include "device/simt/library/abi.h"

// A NativeResolver for kernels. A scalar SLEEF name resolves to the variant whose results match
// SLEEF's vector functions on this machine. Any other SLEEF name resolves to that very function.
void *cpu_resolve_helper(const char *name, void *unused);
