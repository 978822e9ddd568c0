#include "device/driver/cpu/library.h"

#include "base/jit/stubs.h"
#include "base/util/signal_chain.h"
#include "device/driver/cpu/cpu.h"
#include "device/driver/cpu/entries/entries.h"
#include "device/target/arch.h"

#define DEFAULT_ARCH "sm_80"

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};

// The Driver API has no handle for the driver, so this state has to be global.
static struct {
  GMutex lock;
  Stubs *stubs;
  CpuDevice *_Atomic device; // NULL until cuInit has succeeded.
  struct sigaction previous[NSIG];
} library;

// A signal that no kernel has raised goes to the handler that the program had before.
static void on_fault(int signal, siginfo_t *info, void *context) {
  cpu_handle_fault(signal, info, context);
  signal_pass_on(&library.previous[signal], signal, info, context);
}

void cpu_library_catch_faults(void) {
  static gsize is_done;
  if (!g_once_init_enter(&is_done))
    return;
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (gsize i = 0; i < G_N_ELEMENTS(faults); i++)
    sigaction(faults[i], &action, &library.previous[faults[i]]);
  g_once_init_leave(&is_done, 1);
}

static const char *setting(const char *name, const char *otherwise) {
  const char *text = g_getenv(name);
  return text && *text ? text : otherwise;
}

static CUresult open_device(void) {
  const Arch *arch = arch_find(setting("TANDEM_DRIVER_ARCH", DEFAULT_ARCH), NULL);
  guint64 count = 0;
  CPU_REQUIRE(arch && g_ascii_string_to_unsigned(setting("TANDEM_DRIVER_DEVICES", "1"), 10, 1,
                                                 CPU_MAX_DEVICES, &count, NULL),
              CUDA_ERROR_INVALID_VALUE);
  CpuDevice *device = cpu_open(arch->number, count, NULL);
  CPU_REQUIRE(device, CUDA_ERROR_INVALID_VALUE);
  g_autofree char *name = device->name;
  device->name = g_strconcat("Tandem PTX on the ", name, NULL);
  cpu_library_catch_faults();
  library.device = device;
  return CUDA_SUCCESS;
}

static CUresult initialize(unsigned flags) {
  CPU_TRY(cpu_cuInit(flags));
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&library.lock);
  return library.device ? CUDA_SUCCESS : open_device();
}

static CUresult refuse_call(void) { return CUDA_ERROR_NOT_INITIALIZED; }

// Runs in the stub of an export, each time that it is called.
static void *enter_call(void *function) {
  CpuDevice *device = library.device;
  if (!device)
    return refuse_call;
  cpu_enter(device);
  return function;
}

void *cpu_library_symbol(const char *name) {
  static const char *const need_no_device[] = {"cuDriverGetVersion", "cuGetErrorName",
                                               "cuGetErrorString", NULL};
  if (g_str_equal(name, "cuInit"))
    return initialize;
  void *function = cpu_driver_symbol(name);
  if (!function || g_strv_contains(need_no_device, name))
    return function;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&library.lock);
  if (!library.stubs)
    library.stubs = stubs_new();
  void *stub = stubs_allocate(library.stubs);
  stub_dispatch(stub, enter_call, function);
  return stub;
}
