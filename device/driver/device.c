#include "device/driver/device_private.h"

#include "base/util/error.h"
#include "device/driver/status.h"
#include "device/target/ranks.h"
#include "device/tools/check/check.h"
#include <dlfcn.h>

#define CPU_DEFAULT_ARCH "sm_80"
// No driver reads the CPU device's code, so this only has to be new enough for NVIDIA's headers.
#define CPU_PTX_VERSION 88

gboolean device_parse_arch(const char *arch, int *number, GError **error) {
  const Arch *found = arch_find(arch, error);
  if (found && number)
    *number = found->number;
  return found != NULL;
}

static gboolean check_fit(const Gpus *gpus, const Gpu *gpu, const Arch *arch, GError **error) {
  if (!arch)
    return error_set(error, "the %s (sm_%d) is too old", gpu->name, gpu->capability);
  if (!arch_runs_on(arch, gpu->capability))
    return error_set(error, "code for %s does not run on the %s (sm_%d)", arch->name, gpu->name,
                     gpu->capability);
  if (arch->oldest_ptx > arch_newest_ptx(gpus->driver_version))
    return error_set(error, "the NVIDIA driver, for CUDA %d.%d, is too old for %s",
                     gpus->driver_version / 1000, gpus->driver_version % 1000 / 10, arch->name);
  return TRUE;
}

// Where the driver reads no PTX for the GPU's own architecture, code for an earlier one still runs.
static const Arch *default_arch(const Gpu *gpu, int ptx_version) {
  const Arch *arch = arch_for_gpu(gpu->capability);
  while (arch && arch->oldest_ptx > ptx_version)
    arch = arch_for_gpu(arch->number - 1);
  return arch;
}

// A program that embeds the interpreter may have chosen a GPU already.
static int choose_first(Gpus *gpus) {
  int current = gpus->count > 1 ? gpus_current(gpus) : 0, rank = ranks_local().rank;
  return current >= 0 ? current : MAX(rank, 0) % gpus->count;
}

static gboolean open_gpus(Device *device, int only, const Arch *arch, GError **error) {
  Gpus *gpus = gpus_open(only, error);
  if (!gpus)
    return FALSE;
  int first = choose_first(gpus), ptx_version = arch_newest_ptx(gpus->driver_version);
  arch = arch ? arch : default_arch(&gpus->each[first], ptx_version);
  if (!check_fit(gpus, &gpus->each[first], arch, error) ||
      !device_check(gpus_start(gpus, first, &(CUcontext){NULL}), "make a context on the GPU",
                    error)) {
    gpus_close(gpus);
    return FALSE;
  }
  *device = (Device){gpus, NULL, &gpus->driver, arch, ptx_version, gpus->count, first};
  return TRUE;
}

static gboolean open_cpu(Device *device, guint count, const Arch *arch, GError **error) {
  arch = arch ? arch : arch_find(CPU_DEFAULT_ARCH, NULL);
  CpuDevice *cpu = cpu_open(arch->number, count, error);
  if (!cpu)
    return FALSE;
  int rank = ranks_local().rank;
  *device = (Device){NULL,
                     cpu,
                     cpu_driver(),
                     arch,
                     MAX(CPU_PTX_VERSION, arch->oldest_ptx),
                     count,
                     MAX(rank, 0) % count};
  return TRUE;
}

static gboolean open_either(Device *device, int only, const Arch *arch, GError **error) {
  g_autoptr(GError) obstacle = NULL;
  if (open_gpus(device, only, arch, &obstacle))
    return TRUE;
  if (!open_cpu(device, 1, arch, error))
    return FALSE;
  if (obstacle->code != CUDA_ERROR_NO_DEVICE && obstacle->code != CUDA_ERROR_STUB_LIBRARY)
    device->fallback_reason = g_strdup(obstacle->message);
  return TRUE;
}

Device *device_new(const DeviceOptions *options, GError **error) {
  const Arch *arch = options->arch ? arch_find(options->arch, error) : NULL;
  if (options->arch && !arch)
    return NULL;
  g_autofree Device *device = g_new0(Device, 1);
  gboolean opened = FALSE;
  if (options->choice == DEVICE_GPU)
    opened = open_gpus(device, options->gpu, arch, error);
  else if (options->choice == DEVICE_CPU || options->cpu_devices)
    opened = open_cpu(device, MAX(options->cpu_devices, 1), arch, error);
  else
    opened = open_either(device, options->gpu, arch, error);
  if (!opened)
    return NULL;
  device_contexts_init(device);
  return g_steal_pointer(&device);
}

void device_close(Device *device) {
  device_contexts_clear(device);
  g_clear_pointer(&device->gpus, gpus_close);
  g_clear_pointer(&device->cpu, cpu_close);
  g_free(device->fallback_reason);
  g_free(device);
}

gboolean device_is_gpu(const Device *device) { return device->gpus != NULL; }

CpuDevice *device_cpu(const Device *device) { return device->cpu; }

const char *device_name(const Device *device) {
  return device->gpus ? device->gpus->each[device->first].name : cpu_name(device->cpu);
}

const char *device_arch(const Device *device) { return device->arch->name; }

int device_ptx_version(const Device *device) { return device->ptx_version; }

const char *device_fallback_reason(const Device *device) { return device->fallback_reason; }

int device_count(const Device *device) { return device->count; }

int device_first(const Device *device) { return device->first; }

gboolean device_check_arch(Device *device, GError **error) {
  int ordinal = device_current(device);
  const Gpu *gpu = device->gpus ? &device->gpus->each[ordinal] : NULL;
  if (!gpu || arch_runs_on(device->arch, gpu->capability))
    return TRUE;
  g_set_error(error, ERROR_DOMAIN, CUDA_ERROR_NO_BINARY_FOR_GPU,
              "cells are compiled for %s, which does not run on device %d, the %s (sm_%d): give "
              "--arch the oldest architecture of the GPUs in use",
              device->arch->name, ordinal, gpu->name, gpu->capability);
  return FALSE;
}

CUdevice device_handle(const Device *device, int ordinal) {
  return device->gpus ? device->gpus->each[ordinal].device : ordinal;
}

int device_find_ordinal(const Device *device, CUdevice handle) {
  for (int ordinal = 0; ordinal < device->count; ordinal++)
    if (device_handle(device, ordinal) == handle)
      return ordinal;
  return -1;
}

void *device_driver_symbol(const Device *device, const char *name) {
  return device->gpus ? dlsym(device->gpus->library, name) : NULL;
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

char *device_fault(Device *device, char **kernel) {
  *kernel = NULL;
  return device->cpu ? cpu_failure(device->cpu, kernel) : NULL;
}

void device_set_timed(Device *device, gboolean is_timed) {
  if (device->cpu)
    cpu_set_timed(device->cpu, is_timed);
}

void device_clear_fault(Device *device) {
  if (device->cpu)
    cpu_clear_failure(device->cpu);
}

void device_interrupt(Device *device) {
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
