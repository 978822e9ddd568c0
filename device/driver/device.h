// The device that kernels run on: a GPU or the CPU device, behind one table of Driver API entry
// points. The interpreter owns it, and closes it after everything that uses it.
//
// One Device can present several GPUs or CPU devices, with ordinals from 0 as cells know them. A
// function that takes no ordinal acts on the device of the thread's current context, as context.h
// describes.
#pragma once
#include "device/driver/table/driver.h"

#include <glib.h>
#include <signal.h>

typedef struct Device Device;
typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU } DeviceChoice;

enum { DEVICE_ALL_GPUS = -1, DEVICE_MAX_COUNT = 64 };

typedef struct {
  DeviceChoice choice; // DEVICE_GPU never falls back to the CPU device.
  int gpu;             // The only GPU to use, which gets ordinal 0, or DEVICE_ALL_GPUS.
  guint cpu_devices;   // How many CPU devices to present. If not 0, DEVICE_AUTO uses no GPU.
  const char *arch;    // NULL for the first GPU's own, or sm_80 on the CPU device.
} DeviceOptions;

Device *device_new(const DeviceOptions *options, GError **error);
void device_close(Device *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Device, device_close)

gboolean device_is_gpu(const Device *device);
// The CPU device, for the checker and the profiler. NULL on a GPU.
struct CpuDevice *device_cpu(const Device *device);
// The first device's name, such as "NVIDIA H100" or "CPU device (8 threads, AVX2)".
const char *device_name(const Device *device);
// The architecture that device code is compiled for, such as "sm_80".
const char *device_arch(const Device *device);
// The first device's compute capability, as major * 10 + minor.
int device_capability(const Device *device);
// The PTX version that device code is compiled to, times ten. The driver accepts this version.
int device_ptx_version(const Device *device);

// Why DEVICE_AUTO could not use the machine's GPU. NULL if it did use one, or if there is none.
const char *device_fallback_reason(const Device *device);

int device_count(const Device *device);
// The ordinal of a new thread's device. It is 0, unless an embedding program has chosen a GPU or
// the process is a rank of an MPI or Slurm job.
int device_first(const Device *device);
// Fails, with advice, if the current device is a GPU that cannot run code for device_arch.
gboolean device_check_arch(Device *device, GError **error);

// The CUdevice that the table's entries take for an ordinal.
CUdevice device_handle(const Device *device, int ordinal);
// The ordinal of a CUdevice, or -1 if cells cannot see that device.
int device_find_ordinal(const Device *device, CUdevice handle);
// The function that the driver exports under this name, whether or not it is in the table, or NULL.
void *device_driver_symbol(const Device *device, const char *name);
// Makes the CPU device pass the copies and fills that cells ask of the Driver API through this
// table, so that a tool can see them. A GPU's driver cannot do that. The caller owns the table.
void device_intercept(Device *device, const Driver *table);
// The address at which the host can access a range of the CPU device's memory. NULL on a GPU, and
// if the range is not within one allocation.
void *device_host_pointer(const Device *device, CUdeviceptr address, gsize size);
// Returns whether a call of the table succeeded, and otherwise sets an error that starts with
// "cannot ACTION".
gboolean device_check(CUresult result, const char *action, GError **error);

// Why cuModuleGetFunction failed for this kernel on the CPU device, which compiles a kernel in that
// call. NULL if there is no more to say than the error code. The module owns the text.
const char *device_function_error(Device *device, CUmodule module, const char *name);
// Which engine of the CPU device runs a kernel: "wide" or "exact". For "exact", *reason says why,
// and lasts as long as the kernel's module. Returns NULL on a GPU.
const char *device_function_engine(const Device *device, CUfunction function, const char **reason);

// Waits for the current context as cuCtxSynchronize does, but invalidates no stream capture. A GPU
// cannot do that during a capture, so on a GPU this returns at once if is_capturing is set.
CUresult device_wait(Device *device, gboolean is_capturing);
// Whether this thread is running a host callback for the CPU device, and so must not wait for it.
gboolean device_is_in_callback(void);

// What the CPU device knows of its last fault. A GPU reports only an error code. Any field may be
// NULL.
typedef struct {
  char *cause;
  char *kernel; // The linker name.
  char *place;  // FILE:LINE.
} DeviceFault;
DeviceFault device_fault(Device *device);
void device_fault_clear(DeviceFault *fault);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DeviceFault, device_fault_clear)
// Stops the CPU device as a faulting kernel does, for a library's work that stands for kernels.
void device_raise_fault(Device *device, CUresult code, const char *cause);
// Lets the CPU device work again after a fault or an interrupt. A GPU's fault cannot be cleared.
void device_clear_fault(Device *device);

// While launches are being timed, the CPU device gives each kernel optimised code from its first
// launch. Otherwise a small launch starts on code that is quick to build.
void device_set_timed(Device *device, gboolean is_timed);

// Makes device_interrupt stop another device too, until this is called again with NULL.
void device_set_companion(Device *device, Device *companion);

// The rest are async-signal-safe. The device installs no signal handler, so the interpreter's
// handlers call them.

// Stops the CPU device's running and queued kernels, which ends any wait for them. A GPU's kernels
// cannot be stopped.
void device_interrupt(Device *device);
// If the calling thread was running a kernel of the CPU device, this fails the launch and does not
// return.
void device_handle_fault(int signal, siginfo_t *info, void *context);
// Whether host code that faulted at this address was using a device pointer.
gboolean device_owns_address(const Device *device, const void *address);
