// Writes a fatbin, the container in which NVIDIA's driver and tools take device code.
#pragma once
#include "device/target/arch.h"

// A fatbin that holds only this PTX, uncompressed. `version` is the PTX ISA version times ten. The
// caller owns the result.
GBytes *fatbin_from_ptx(GBytes *ptx, const Arch *arch, int version);
