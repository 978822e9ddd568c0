#include "device/driver/gpu/gpu.h"

#include "base/util/error.h"
#include "device/driver/device.h"
#include <dlfcn.h>

// The first release with every entry point of the table.
#define OLDEST_DRIVER 12000

// Notes the name if it is the first that the driver lacks.
static void *find(void *library, const char *name, const char **missing) {
  void *entry = dlsym(library, name);
  if (!entry && !*missing)
    *missing = name;
  return entry;
}

static gboolean fill(Gpus *gpus, GError **error) {
  const char *missing = NULL;
#define FIND(name, parameters) .name = find(gpus->library, #name, &missing),
  gpus->opening = (GpuOpening){GPU_OPENING_ENTRIES(FIND)};
  gpus->driver = (Driver){DRIVER_ENTRIES(FIND)};
#undef FIND
  if (missing)
    error_set(error, "the NVIDIA driver has no %s", missing);
  return !missing;
}

// The version comes first, so that an old driver is called old, rather than short of a symbol.
static gboolean load_driver(Gpus *gpus, GError **error) {
  // The driver starts threads that it never ends, so its code has to stay mapped.
  gpus->library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
  if (!gpus->library) {
    g_set_error(error, ERROR_DOMAIN, CUDA_ERROR_NO_DEVICE, "no NVIDIA driver: %s", dlerror());
    return FALSE;
  }
  CUresult (*get_version)(int *) = dlsym(gpus->library, "cuDriverGetVersion");
  if (get_version && get_version(&gpus->driver_version) == CUDA_SUCCESS &&
      gpus->driver_version < OLDEST_DRIVER) {
    error_set(error, "the NVIDIA driver is for CUDA %d.%d, and %d.0 or later is needed",
              gpus->driver_version / 1000, gpus->driver_version % 1000 / 10, OLDEST_DRIVER / 1000);
    return FALSE;
  }
  return fill(gpus, error) &&
         device_check(gpus->opening.cuInit(0), "start the NVIDIA driver", error);
}

static CUresult describe(const Driver *driver, Gpu *gpu) {
  int major = 0, minor = 0;
  CUresult result = driver->cuDeviceGetName(gpu->name, sizeof gpu->name, gpu->device);
  if (!result)
    result = driver->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                          gpu->device);
  if (!result)
    result = driver->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                          gpu->device);
  gpu->capability = 10 * major + minor;
  return result;
}

static gboolean find_gpus(Gpus *gpus, int only, GError **error) {
  int count = 0, first = MAX(only, 0);
  if (!device_check(gpus->opening.cuDeviceGetCount(&count), "count the GPUs", error))
    return FALSE;
  if (first >= count)
    return error_set(error, "there is no GPU %d: the NVIDIA driver has %d", first, count);
  gpus->count = only < 0 ? MIN(count, DEVICE_MAX_COUNT) : 1;
  gpus->each = g_new0(Gpu, gpus->count);
  for (int i = 0; i < gpus->count; i++)
    if (!device_check(gpus->opening.cuDeviceGet(&gpus->each[i].device, first + i), "open the GPU",
                      error) ||
        !device_check(describe(&gpus->driver, &gpus->each[i]), "query the GPU", error))
      return FALSE;
  return TRUE;
}

Gpus *gpus_open(int only, GError **error) {
  Gpus *gpus = g_new0(Gpus, 1);
  if (!load_driver(gpus, error) || !find_gpus(gpus, only, error))
    g_clear_pointer(&gpus, gpus_close);
  return gpus;
}

void gpus_close(Gpus *gpus) {
  // A context stays current on this thread: an embedding program may be relying on that.
  for (int i = 0; i < gpus->count; i++)
    while (gpus->each[i].retains-- > 0)
      gpus->opening.cuDevicePrimaryCtxRelease_v2(gpus->each[i].device);
  g_clear_pointer(&gpus->library, dlclose);
  g_free(gpus->each);
  g_free(gpus);
}

CUresult gpus_start(Gpus *gpus, int ordinal, CUcontext *context) {
  Gpu *gpu = &gpus->each[ordinal];
  int is_active = FALSE;
  if (gpu->context)
    gpus->driver.cuDevicePrimaryCtxGetState(gpu->device, &(unsigned){0}, &is_active);
  *context = gpu->context;
  CUresult result =
      is_active ? CUDA_SUCCESS : gpus->opening.cuDevicePrimaryCtxRetain(context, gpu->device);
  if (result)
    return result;
  gpu->context = *context;
  gpu->retains += !is_active;
  return CUDA_SUCCESS;
}

int gpus_current(Gpus *gpus) {
  CUdevice device = 0;
  if (gpus->driver.cuCtxGetDevice(&device) != CUDA_SUCCESS)
    return -1;
  for (int i = 0; i < gpus->count; i++)
    if (gpus->each[i].device == device)
      return i;
  return -1;
}
