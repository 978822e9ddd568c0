// Chooses and opens a GPU or the CPU device, and hides the few things in which the two differ.
#include "device/driver/device_private.h"

#include "base/util/error.h"
#include "device/cpu/context.h"
#include "device/driver/table/status.h"
#include "device/target/ranks.h"
#include "device/tools/check/check.h"

#define CPU_DEFAULT_ARCH "sm_80"
// No driver reads the CPU device's code, so this only has to be new enough for NVIDIA's headers.
#define CPU_PTX_VERSION 88

static Device *new_device(GpuDriver *gpu, CpuDevice *cpu) {
  Device *device = g_new(Device, 1);
  *device = (Device){.gpu = gpu, .cpu = cpu, .driver = gpu ? &gpu->table : cpu_driver()};
  device_contexts_init(device);
  return device;
}

void device_close(Device *device) {
  device_interrupt(device); // Releasing a context waits for its kernels.
  device_contexts_clear(device);
  g_clear_pointer(&device->gpu, gpu_driver_close);
  g_clear_pointer(&device->cpu, cpu_close);
  g_free(device->infos);
  g_free(device->fallback_reason);
  g_free(device);
}

static CUresult describe(const Driver *driver, DeviceInfo *info) {
  int major = 0, minor = 0;
  CUresult result = driver->cuDeviceGetName(info->name, sizeof info->name, info->handle);
  if (!result)
    result = driver->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                          info->handle);
  if (!result)
    result = driver->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                          info->handle);
  info->capability = 10 * major + minor;
  return result;
}

// Initialises the driver, and lists the device with the ordinal `only`, or all of its devices. The
// messages speak of GPUs because the CPU device cannot fail here.
static gboolean find_devices(Device *device, int only, GError **error) {
  const Driver *driver = device_enter(device);
  int count = 0, first = MAX(only, 0);
  if (!device_check(driver->cuInit(0), "start the NVIDIA driver", error) ||
      !device_check(driver->cuDeviceGetCount(&count), "count the GPUs", error))
    return FALSE;
  if (first >= count)
    return error_set(error, "there is no GPU %d: the NVIDIA driver has %d", first, count);
  device->count = only < 0 ? MIN(count, DEVICE_MAX_COUNT) : 1;
  device->infos = g_new0(DeviceInfo, device->count);
  for (int ordinal = 0; ordinal < device->count; ordinal++) {
    DeviceInfo *info = &device->infos[ordinal];
    if (!device_check(driver->cuDeviceGet(&info->handle, first + ordinal), "open the GPU", error) ||
        !device_check(describe(driver, info), "query the GPU", error))
      return FALSE;
  }
  return TRUE;
}

// A program that embeds the interpreter may have chosen a GPU already, by making its context
// current. Otherwise the ranks of a job are spread over the devices.
static int choose_first(const Device *device) {
  CUdevice current = 0;
  int ordinal = device->count > 1 && device->driver->cuCtxGetDevice(&current) == CUDA_SUCCESS
                    ? device_find_ordinal(device, current)
                    : -1;
  int rank = ranks_local().rank;
  return ordinal >= 0 ? ordinal : MAX(rank, 0) % device->count;
}

// If the driver is too old for the PTX of the GPU's own architecture, this chooses an earlier
// architecture, whose code also runs on the GPU.
static const Arch *default_arch(const DeviceInfo *gpu, int ptx_version) {
  const Arch *arch = arch_for_gpu(gpu->capability);
  while (arch && arch->oldest_ptx > ptx_version)
    arch = arch_for_gpu(arch->number - 1);
  return arch;
}

static gboolean check_first_gpu(const Device *device, GError **error) {
  const DeviceInfo *gpu = &device->infos[device->first];
  const Arch *arch = device->arch;
  if (!arch)
    return error_set(error, "the %s (sm_%d) is too old", gpu->name, gpu->capability);
  if (!arch_runs_on(arch, gpu->capability))
    return error_set(error, "code for %s does not run on the %s (sm_%d)", arch->name, gpu->name,
                     gpu->capability);
  if (arch->oldest_ptx > device->ptx_version)
    return error_set(error, "the NVIDIA driver, for CUDA %d.%d, is too old for %s",
                     device->gpu->version / 1000, device->gpu->version % 1000 / 10, arch->name);
  return TRUE;
}

// Starts only the first GPU, since a primary context takes time and memory. The error's code is
// CUDA_ERROR_NO_DEVICE if the machine has no driver or no GPU.
static Device *open_gpus(int only, const Arch *arch, GError **error) {
  GpuDriver *gpu = gpu_driver_open(error);
  if (!gpu)
    return NULL;
  g_autoptr(Device) device = new_device(gpu, NULL);
  if (!find_devices(device, only, error))
    return NULL;
  device->first = choose_first(device);
  device->ptx_version = arch_newest_ptx(gpu->version);
  device->arch = arch ? arch : default_arch(&device->infos[device->first], device->ptx_version);
  if (!check_first_gpu(device, error) ||
      !device_check(device_start(device, device->first), "make a context on the GPU", error))
    return NULL;
  return g_steal_pointer(&device);
}

static Device *open_cpu(guint count, const Arch *arch, GError **error) {
  arch = arch ? arch : arch_find(CPU_DEFAULT_ARCH, NULL);
  CpuDevice *cpu = cpu_open(arch->number, count, error);
  if (!cpu)
    return NULL;
  g_autoptr(Device) device = new_device(NULL, cpu);
  if (!find_devices(device, DEVICE_ALL_GPUS, error))
    return NULL;
  device->first = choose_first(device);
  device->ptx_version = MAX(CPU_PTX_VERSION, arch->oldest_ptx);
  device->arch = arch;
  for (int ordinal = 0; ordinal < device->count; ordinal++)
    device_start(device, ordinal);
  return g_steal_pointer(&device);
}

static Device *open_either(int only, const Arch *arch, GError **error) {
  g_autoptr(GError) obstacle = NULL;
  Device *device = open_gpus(only, arch, &obstacle);
  if (device || !(device = open_cpu(1, arch, error)))
    return device;
  if (obstacle->code != CUDA_ERROR_NO_DEVICE && obstacle->code != CUDA_ERROR_STUB_LIBRARY)
    device->fallback_reason = g_strdup(obstacle->message);
  return device;
}

Device *device_new(const DeviceOptions *options, GError **error) {
  const Arch *arch = options->arch ? arch_find(options->arch, error) : NULL;
  if (options->arch && !arch)
    return NULL;
  if (options->choice == DEVICE_GPU)
    return open_gpus(options->gpu, arch, error);
  if (options->choice == DEVICE_CPU || options->cpu_devices)
    return open_cpu(MAX(options->cpu_devices, 1), arch, error);
  return open_either(options->gpu, arch, error);
}

gboolean device_is_gpu(const Device *device) { return device->gpu != NULL; }

CpuDevice *device_cpu(const Device *device) { return device->cpu; }

const char *device_name(const Device *device) { return device->infos[device->first].name; }

const char *device_arch(const Device *device) { return device->arch->name; }

int device_capability(const Device *device) { return device->infos[device->first].capability; }

int device_ptx_version(const Device *device) { return device->ptx_version; }

const char *device_fallback_reason(const Device *device) { return device->fallback_reason; }

int device_count(const Device *device) { return device->count; }

int device_first(const Device *device) { return device->first; }

gboolean device_check_arch(Device *device, GError **error) {
  int ordinal = device_current(device);
  const DeviceInfo *gpu = device->gpu ? &device->infos[ordinal] : NULL;
  if (!gpu || arch_runs_on(device->arch, gpu->capability))
    return TRUE;
  g_set_error(error, ERROR_DOMAIN, CUDA_ERROR_NO_BINARY_FOR_GPU,
              "cells are compiled for %s, which does not run on device %d, the %s (sm_%d): give "
              "--arch the oldest architecture of the GPUs in use",
              device->arch->name, ordinal, gpu->name, gpu->capability);
  return FALSE;
}

CUdevice device_handle(const Device *device, int ordinal) { return device->infos[ordinal].handle; }

int device_find_ordinal(const Device *device, CUdevice handle) {
  for (int ordinal = 0; ordinal < device->count; ordinal++)
    if (device_handle(device, ordinal) == handle)
      return ordinal;
  return -1;
}

void *device_driver_symbol(const Device *device, const char *name) {
  return device->gpu ? gpu_driver_symbol(device->gpu, name) : cpu_driver_symbol(name);
}

void device_intercept(Device *device, const Driver *table) {
  if (device->cpu)
    cpu_intercept(device->cpu, table);
}

void *device_host_pointer(const Device *device, CUdeviceptr address, gsize size) {
  if (device->cpu)
    checker_expose(device->cpu, address, size);
  return device->cpu ? cpu_host_pointer(device->cpu, address, size) : NULL;
}

gboolean device_check(CUresult result, const char *action, GError **error) {
  if (result != CUDA_SUCCESS)
    g_set_error(error, ERROR_DOMAIN, result, "cannot %s: %s (CUDA error %d)", action,
                status_description(result), result);
  return result == CUDA_SUCCESS;
}

const char *device_function_error(Device *device, CUmodule module, const char *name) {
  return device->cpu ? cpu_function_error(device->cpu, module, name) : NULL;
}

const char *device_function_engine(const Device *device, CUfunction function, const char **reason) {
  return device->cpu ? cpu_function_engine(function, reason) : NULL;
}

CUresult device_wait(Device *device, gboolean is_capturing) {
  const Driver *driver = device_enter(device);
  if (device->cpu)
    return cpu_drain();
  return is_capturing ? CUDA_SUCCESS : driver->cuCtxSynchronize();
}

gboolean device_is_in_callback(void) { return cpu_is_in_callback(); }

DeviceFault device_fault(Device *device) {
  DeviceFault fault = {NULL};
  if (!device->cpu)
    return fault;
  fault.cause = cpu_failure(device->cpu, &fault.kernel);
  fault.place = cpu_failure_place(&device->cpu->first_failure);
  return fault;
}

void device_fault_clear(DeviceFault *fault) {
  g_free(fault->cause);
  g_free(fault->kernel);
  g_free(fault->place);
}

void device_set_timed(Device *device, gboolean is_timed) {
  if (device->cpu)
    cpu_set_timed(device->cpu, is_timed);
}

void device_clear_fault(Device *device) {
  if (device->cpu)
    cpu_clear_failure(device->cpu);
}

void device_raise_fault(Device *device, CUresult code, const char *cause) {
  if (device->cpu)
    cpu_fail(device->cpu, code, NULL, "%s", cause);
}

void device_set_companion(Device *device, Device *companion) { device->companion = companion; }

void device_interrupt(Device *device) {
  Device *companion = device->companion;
  if (companion)
    device_interrupt(companion);
  if (device->cpu)
    cpu_interrupt(device->cpu);
}

void device_handle_fault(int signal, siginfo_t *info, void *context) {
  cpu_handle_fault(signal, info, context);
}

gboolean device_owns_address(const Device *device, const void *address) {
  if (device->cpu)
    return cpu_owns_address(device->cpu, address);
  return FALSE; // Asking a GPU's driver is not safe in a signal handler.
}
