// The device that kernels run on: a GPU or the CPU device, behind one table of Driver API entry
// points. The interpreter owns it and closes it after everything that uses it.
//
// It may stand for several, numbered from 0 as cells know them. A function that takes no number
// means that of the thread's context, which is described in context.h.
#pragma once
#include "device/driver/driver.h"

#include <glib.h>
#include <signal.h>

typedef struct Device Device;
typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU } DeviceChoice;

// Turns "sm_86" or "sm_90a" into 86 or 90. An architecture that cannot be compiled for is an error
// that names it.
gboolean device_parse_arch(const char *arch, int *number, GError **error);

enum { DEVICE_ALL_GPUS = -1, DEVICE_MAX_COUNT = 64 };

typedef struct {
  DeviceChoice choice; // DEVICE_GPU never falls back.
  int gpu;             // The one GPU to use, which becomes number 0, or DEVICE_ALL_GPUS.
  guint cpu_devices;   // If not 0, DEVICE_AUTO takes the CPU device, and that presents so many.
  const char *arch;    // NULL for the first GPU's own, or sm_80 on the CPU device.
} DeviceOptions;

Device *device_new(const DeviceOptions *options, GError **error);
void device_close(Device *device);

gboolean device_is_gpu(const Device *device);
// The CPU device behind it, or NULL.
struct CpuDevice *device_cpu(const Device *device);
// For the banner, such as "NVIDIA H100" or "CPU device (8 threads, AVX2)".
const char *device_name(const Device *device);
// What device code is compiled for, such as "sm_80".
const char *device_arch(const Device *device);
// The PTX version that it is compiled to, times ten: no newer than the driver takes.
int device_ptx_version(const Device *device);

// Why DEVICE_AUTO passed over a GPU that the machine has, or NULL.
const char *device_fallback_reason(const Device *device);

int device_count(const Device *device);
// The one that is current on a new thread: 0, or in a launcher's job the one for this rank.
int device_first(const Device *device);
// Fails, saying what to do, if this is a GPU that cannot run code for device_arch.
gboolean device_check_arch(Device *device, GError **error);

// What the table's cuDevice entries take.
CUdevice device_handle(const Device *device, int ordinal);
// The number that goes with that, or -1 for a GPU that cells do not see.
int device_find_ordinal(const Device *device, CUdevice handle);
// Any entry point of a GPU's driver, or NULL.
void *device_driver_symbol(const Device *device, const char *name);
// On the CPU device, where the host can reach this range, if it lies within one allocation.
void *device_host_pointer(const Device *device, CUdeviceptr address, gsize size);
// Turns a failure of the table into an error that starts "cannot ACTION".
gboolean device_check(CUresult result, const char *action, GError **error);

// What the CPU device knows of the last kernel fault, or NULL; *kernel gets its linker name or
// NULL. The caller frees both. A GPU gives only the error code.
char *device_fault(Device *device, char **kernel);
// Lets the CPU device work again after a fault or an interrupt. A GPU's fault cannot be cleared.
void device_clear_fault(Device *device);

// While launches are being timed, the CPU device gives each kernel optimised code from its first
// launch. Otherwise a small launch starts on code that is quick to build.
void device_set_timed(Device *device, gboolean is_timed);

// For signal handlers, which are the interpreter's: the device installs none. Async-signal-safe.

// Ends running and queued CPU-device kernels, and so any wait for them. A GPU's cannot be ended.
void device_interrupt(Device *device);
// Does not return if the calling thread was running a CPU-device kernel: that launch fails instead.
void device_handle_fault(int signal, siginfo_t *info, void *context);
// Whether host code that faulted at this address was using a device pointer.
gboolean device_owns_address(const Device *device, const void *address);
