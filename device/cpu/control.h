// What code outside the CPU device does with one: selects it, interrupts it, and reads and clears
// its failure. The device is opaque here, and every function is thread-safe.
#pragma once
#include <glib.h>
#include <signal.h>

typedef struct CpuDevice CpuDevice;

// Makes this the device that the calling thread's Driver API calls act on. A thread has a separate
// stack of contexts for each device, so two interpreters can take turns on one thread.
void cpu_enter(CpuDevice *device);
// Whether the calling thread is one of a device's workers, which must not wait for the device.
gboolean cpu_is_in_callback(void);

// Stops running kernels and cancels queued work. Async-signal-safe.
void cpu_interrupt(CpuDevice *device);
// For a signal handler. If a kernel on the calling thread raised the signal, this fails that kernel
// and does not return.
void cpu_handle_fault(int signal, siginfo_t *info, void *context);

// Why the device has stopped (a fault, a launch that could not be built, "interrupted"), or NULL.
// If `kernel` is not NULL, it receives the kernel's linker name or NULL. The caller frees both.
char *cpu_failure(CpuDevice *device, char **kernel);
// A failure is sticky, as on a GPU: queued work is dropped and calls return the failure's code.
// This waits for the device to stop and then clears the failure. Memory and modules are kept.
void cpu_clear_failure(CpuDevice *device);
