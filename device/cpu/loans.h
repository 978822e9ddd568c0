// Lends ordinary host memory to kernels for a short time, at its own address and without a copy.
//
// Kernels reach an address through its backing address, as device/simt/address.h describes, and
// private pages cannot be mapped twice. So a loan moves the pages there, and its end moves them
// back. Only the bytes that share a page with other objects are copied. Another thread that touches
// the moved pages meanwhile waits for the loan to end.
#pragma once
#include "device/cpu/memory.h"

#include <signal.h>

typedef struct CpuLoans CpuLoans;

typedef struct {
  guint64 address, size;
  gboolean owns_pages; // No other object has bytes in its first or last page, so those move too.
} CpuLoanRange;

// Whether memory at this address can be lent. The heap of a program that is not
// position-independent cannot, since it has no backing address.
gboolean cpu_can_lend(guint64 address);

// Records each range as device memory. Those that overlap become one, and one that the device
// already has is left out. The process has one set of loans at a time, so this may wait. The device
// must be idle for both calls, and they must come from one thread.
CpuLoans *cpu_loans_begin(CpuMemory *memory, const CpuLoanRange *ranges, guint count,
                          GError **error);
void cpu_loans_end(CpuLoans *loans);
// Whether any memory is on loan. Async-signal-safe.
gboolean cpu_loans_exist(void);
// For a handler of faults, which must be installed before the first loan and for good. If another
// thread may have lent the memory, this waits for the loan to end, and returns that the access
// should be tried again.
gboolean cpu_loans_resolve_fault(const siginfo_t *info);
// Whether this thread has lent any of the range, so that it is not host memory for now.
gboolean cpu_loans_overlap(guint64 address, guint64 size);
// Where the bytes at a host address are now: elsewhere if this thread has lent them.
void *cpu_loans_find_bytes(const void *address);
