// A strict stand-in for NVIDIA's libcuda, for tests on machines with no GPU. Where the Driver API
// reference calls something an error or undefined, or the caller leaves something behind, it prints
// "libcuda stand-in: violation: ..." and aborts. What passes the checks goes to a private CPU
// device, so memory, streams and graphs work. Kernels do nothing, except that one whose PTX always
// traps does.
//
// The environment sets it up:
//   STANDIN_VERSION=12040      the driver's version (13000)
//   STANDIN_COUNT=2            how many GPUs there are (1)
//   STANDIN_CAPABILITY=75      the compute capability of GPU 0 (90)
//   STANDIN_OTHERS=86          that of the rest (the same)
//   STANDIN_FAIL=cuInit:100    an entry point that returns this code
//   STANDIN_TRACE=FILE         receives the name of each call
//   STANDIN_IMAGES=FOLDER      receives each fatbin that is loaded
#pragma once
#include "device/cpu/context.h"
#include "device/driver/gpu/gpu.h"

// Not 0 and 1, so that a caller who takes an ordinal for a CUdevice is caught.
#define STANDIN_FIRST_DEVICE 100

typedef struct {
  GRecMutex lock;
  gboolean is_initialized;
  int retains[CPU_MAX_DEVICES];
  int all_retains;     // With one for each context from cuCtxCreate.
  CpuDevice *backend;  // Its contexts are the GPUs'.
  GHashTable *live;    // Handle → the entry point that made it.
  GHashTable *homes;   // Handle → the context that it goes with, if any.
  GHashTable *reset;   // The handles that went with a primary context.
  GHashTable *pending; // The functions launched since their context was last synchronised.
} Standin;
extern Standin standin;

#define STANDIN_LOCK()                                                                             \
  G_GNUC_UNUSED g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&standin.lock)

void standin_require(gboolean condition, const char *format, ...) G_GNUC_PRINTF(2, 3);
void standin_trace(const char *name);
int standin_setting(const char *name, int otherwise);
int standin_version(void);
// Checks a CUdevice, and gives the number by which the backend knows it.
int standin_ordinal(CUdevice device);
int standin_capability(CUdevice device);
gboolean standin_is_live(const void *handle);
// Notes that none of the context's kernels is running any more.
void standin_end_launches(CUcontext context);

// The entry points that need more than the general checks. The others are NULL.
extern const Driver standin_checked;
CUresult standin_load(CUmodule *module, const void *image, unsigned count, CUjit_option *options,
                      void **values);
