// The CPU device's memory model. Programs hold *device addresses*. The bytes behind one are mapped
// at its *backing address*, which is the device address plus CPU_BACKING_OFFSET, and the lowering
// adds that constant to every access that a kernel makes through a pointer.
//
//   memory                         at the device address     at the backing address
//   cudaMalloc, shared, local      nothing: the host faults  private pages, huge where possible
//   managed, pinned                shared pages              the same pages
//   ordinary host memory           the host's pages          nothing: the kernel faults
//
// Linux puts programs, heaps, stacks and libraries in the upper half of the 47-bit user range. The
// offset moves that half onto the empty lower half, and the lower half (null included) into the
// operating system's range. So no user-space address, used by a kernel, reaches the interpreter.
//
// Shared and local memory lie in the device's range too, away from any native stack, so a generic
// pointer is translated the same way whatever it points to, and an overrun cannot reach a return
// address. The device library includes this header, and is compiled without a C library.
#pragma once
#include <stdint.h>

#define CPU_BACKING_OFFSET (-((int64_t)1 << 46))

static inline void *cpu_backing(uint64_t address) {
  return (void *)(address + (uint64_t)CPU_BACKING_OFFSET);
}

static inline uint64_t cpu_device_address(const void *backing) {
  return (uint64_t)backing - (uint64_t)CPU_BACKING_OFFSET;
}
