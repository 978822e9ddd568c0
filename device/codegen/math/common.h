// This folder defines libdevice's __nv_ functions in C, under the names nv_*. It is compiled to
// NVPTX bitcode and linked into two libraries: the CPU device's (device/simt/library), and the
// libdevice that a GPU uses when no toolkit is installed (../libdevice).
//
// Nothing here is contracted or reassociated, and no pass guards its conversions, shifts or
// divisions, so each function computes exactly what its C text says.
#pragma once
#include "device/codegen/math/primitives.h"

#include <stdbool.h>
#include <stdint.h>

#define BITS_AS(type, value) __builtin_bit_cast(type, value)

// Defines a family of functions for float, whose names end in f, and for double.
#define FOR_BOTH_PRECISIONS(DEFINE) DEFINE(float, f) DEFINE(double, )
// Defines a family of functions for each rounding other than to nearest.
#define FOR_DIRECTED_ROUNDINGS(DEFINE, ...)                                                        \
  DEFINE(rz, CPU_ROUND_ZERO, __VA_ARGS__)                                                          \
  DEFINE(rd, CPU_ROUND_DOWN, __VA_ARGS__) DEFINE(ru, CPU_ROUND_UP, __VA_ARGS__)
