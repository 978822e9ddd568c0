// The CPU device: an implementation of the driver table that runs kernels on this machine's cores.
// This header is all that the rest of the library sees of it. Every function is thread-safe.
//
// TANDEM_CPU_THREADS sets the number of threads that run blocks. TANDEM_CPU_ENGINE=exact runs every
// kernel on the exact engine, and =wide refuses a kernel that the wide engine cannot take.
#pragma once
#include "device/driver/driver.h"

#include <glib.h>
#include <signal.h>

typedef struct CpuDevice CpuDevice;

// arch is the compute capability to report, such as 80, and count how many devices to present.
// Starts no thread and does no LLVM work.
CpuDevice *cpu_open(int arch, guint count, GError **error);
// Ends what still runs, and leaves no thread, mapping or descriptor behind.
void cpu_close(CpuDevice *device);

// The table acts on the device that the calling thread entered last. A thread has a stack of
// contexts for each device, so that two interpreters can take turns on it.
const Driver *cpu_driver(void);
void cpu_enter(CpuDevice *device);
// The primary context of one of the devices. A CUdevice is an ordinal.
CUcontext cpu_context(CpuDevice *device, int ordinal);
// As cuCtxCreate and cuCtxDestroy, but the caller first destroys the context's streams, events,
// arrays, textures, surfaces and modules. No later context gets the same handle.
CUresult cpu_create_context(CUcontext *context, unsigned flags, CUdevice ordinal);
CUresult cpu_destroy_context(CUcontext context);
// As cuDevicePrimaryCtxReset, under the same rule, and as the retain that starts it again.
CUresult cpu_end_context(CUcontext context);
CUcontext cpu_start_context(CpuDevice *device, int ordinal);
// As cuCtxSetFlags, which the oldest drivers lack.
CUresult cpu_set_context_flags(unsigned flags);
// Gives an idle context the flags, limits, empty heap and lack of peers that a new one has.
void cpu_reset_context(CUcontext context);
// Waits for the current context as cuCtxSynchronize does, but leaves captures as they are.
CUresult cpu_drain(void);
// Whether the calling thread is one of the device's own, which may not wait for it.
gboolean cpu_is_in_callback(void);
// Such as "CPU device (8 threads, AVX2)".
const char *cpu_name(const CpuDevice *device);

// As device_set_timed.
void cpu_set_timed(CpuDevice *device, gboolean is_timed);

// Async-signal-safe, and described in device/driver/device.h.
void cpu_interrupt(CpuDevice *device);
void cpu_handle_fault(int signal, siginfo_t *info, void *context);
gboolean cpu_owns_address(const CpuDevice *device, const void *address);

// Why the device has stopped (a fault, a launch that could not be built, "interrupted"), or NULL.
// Where kernel is not NULL it receives the kernel's linker name, or NULL. The caller frees both.
char *cpu_failure(CpuDevice *device, char **kernel);
// A fault is sticky, as on a GPU: queued work is dropped and calls return its code. This waits for
// the device to stop, then forgets the fault or interrupt. Memory and modules stay as they were.
void cpu_clear_failure(CpuDevice *device);

// Where the host can reach this range of device or host memory, for a callback that stands in for
// a library's kernel. NULL unless it lies within one allocation.
void *cpu_host_pointer(CpuDevice *device, CUdeviceptr address, gsize size);

// The size of a kernel's parameter, or FALSE past the last.
gboolean cpu_function_parameter(CUfunction function, guint index, gsize *size);
// "wide" or "exact", for the block size of the last launch, or a usual one if there was none. For
// "exact", *reason says why, and lives as long as the function's module.
const char *cpu_function_engine(CUfunction function, const char **reason);
