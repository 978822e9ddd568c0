// The device library: what CUDA's headers and intrinsics leave to the device, written in C. It is
// compiled to bitcode for NVPTX, embedded, and inlined into the kernels that use it, where the wide
// engine vectorises it. lower/library.c says how its functions are named.
//
// Nothing here is contracted or reassociated, and the lowering does not guard its conversions,
// shifts or divisions: it means just what it says.
#pragma once
#include "device/codegen/math/common.h"
#include "device/simt/library/abi.h"

#include <stdbool.h>

// The operations of simt.h and lower/lower.h.
#define IDENTITY(name) __asm__("simt." name) __attribute__((const))
#define COLLECTIVE(name) __asm__("simt." name) __attribute__((convergent))
#define AXES(function, name)                                                                       \
  uint32_t function##_x(void) IDENTITY(name ".x");                                                 \
  uint32_t function##_y(void) IDENTITY(name ".y");                                                 \
  uint32_t function##_z(void) IDENTITY(name ".z");
AXES(simt_thread, "thread")
AXES(simt_block_size, "block.size")
AXES(simt_block, "block")
AXES(simt_grid_size, "grid.size")
uint32_t simt_dynamic_shared_size(void) IDENTITY("dynamic.shared.size");
uint64_t simt_context(void) IDENTITY("context");
void *simt_shared(void) IDENTITY("shared");

static inline uint32_t thread_rank(void) {
  return simt_thread_x() +
         simt_block_size_x() * (simt_thread_y() + simt_block_size_y() * simt_thread_z());
}

static inline uint32_t lane(void) { return thread_rank() % 32; }
