// Writes a fatbin, the container in which NVIDIA's driver and tools take device code.
#pragma once
#include "device/target/arch.h"

// One that holds just this PTX, uncompressed. version is the PTX's own, times ten.
GBytes *fatbin_from_ptx(GBytes *ptx, const Arch *arch, int version);
