// The native side of the device library: the helpers of abi.h, and SLEEF.
#pragma once
#include "device/simt/library/abi.h"

// A NativeResolver for kernels. SLEEF's scalar names give the form that agrees with its vector
// forms on this machine, and its other names give themselves.
void *cpu_resolve_helper(const char *name, void *unused);
