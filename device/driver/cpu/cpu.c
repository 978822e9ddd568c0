// Opens and closes the CPU device.
#include "device/driver/cpu/cpu.h"

#include "base/util/error.h"
#include "device/driver/cpu/entries.h"
#include "device/driver/cpu/graph/capture.h"
#include "device/driver/cpu/graph/memory_pool.h"
#include "device/target/ranks.h"

enum { MAX_THREADS = 1024 };
// Cooperative grids written for a small GPU should fit on a small machine too.
enum { MIN_MULTIPROCESSORS = 4 };

static gboolean read_threads(guint *threads, GError **error) {
  const char *text = g_getenv("TANDEM_CPU_THREADS");
  guint64 number = ranks_processors();
  number = MIN(number, MAX_THREADS);
  if (text && *text && !g_ascii_string_to_unsigned(text, 10, 1, MAX_THREADS, &number, NULL))
    return error_set(error, "TANDEM_CPU_THREADS is '%s', not a number from 1 to %d", text,
                     MAX_THREADS);
  *threads = number;
  return TRUE;
}

static gboolean read_engine(CpuEngine *engine, GError **error) {
  const char *text = g_getenv("TANDEM_CPU_ENGINE");
  if (!text || !*text)
    *engine = CPU_ENGINE_ANY;
  else if (g_str_equal(text, "wide"))
    *engine = CPU_ENGINE_WIDE;
  else if (g_str_equal(text, "exact"))
    *engine = CPU_ENGINE_EXACT;
  else
    return error_set(error, "TANDEM_CPU_ENGINE is '%s', not 'wide' or 'exact'", text);
  return TRUE;
}

static const char *vector_extension(void) {
  if (__builtin_cpu_supports("avx512f"))
    return "AVX-512";
  if (__builtin_cpu_supports("avx2"))
    return "AVX2";
  return __builtin_cpu_supports("avx") ? "AVX" : "SSE";
}

CpuDevice *cpu_open(int arch, guint count, GError **error) {
  if (count < 1 || count > CPU_MAX_DEVICES) {
    error_set(error, "the CPU device can present 1 to %d devices, not %d", CPU_MAX_DEVICES, count);
    return NULL;
  }
  CpuDevice settings = {.count = count};
  if (!read_threads(&settings.threads, error) || !read_engine(&settings.engine, error) ||
      !(settings.memory = cpu_memory_new(count, error)))
    return NULL;
  if (pthread_key_create(&settings.top_frame, NULL) != 0) {
    cpu_memory_free(settings.memory);
    error_set(error, "the process has no thread-specific key left");
    return NULL;
  }
  CpuDevice *device = g_memdup2(&settings, sizeof settings);
  device->arch = arch;
  device->multiprocessors = MAX(device->threads, MIN_MULTIPROCESSORS);
  device->name = g_strdup_printf("CPU device (%u thread%s, %s)", device->threads,
                                 device->threads == 1 ? "" : "s", vector_extension());
  device->queue = cpu_queue_new(device);
  cpu_output_init(&device->output);
  g_mutex_init(&device->build_lock);
  device->jit = native_jit_new();
  g_mutex_init(&device->lock);
  cpu_contexts_init(device);
  device->handles = g_hash_table_new(NULL, NULL);
  device->owners = g_hash_table_new(NULL, NULL);
  device->captures = cpu_captures_new();
  device->memory_pools = cpu_pools_new(device->count);
  return device;
}

static void free_handle(void *object, void *type, void *device) {
  ((const CpuHandleType *)type)->free(device, object);
}

void cpu_close(CpuDevice *device) {
  cpu_interrupt(device);
  cpu_clear_failure(device);
  cpu_captures_free(device);
  g_hash_table_foreach(device->handles, free_handle, device);
  g_hash_table_unref(device->handles);
  g_hash_table_unref(device->owners);
  cpu_pools_free(device->memory_pools);
  cpu_queue_free(device->queue);
  cpu_contexts_clear(device);
  pthread_key_delete(device->top_frame);
  native_jit_free(device->jit);
  cpu_output_clear(&device->output);
  cpu_memory_free(device->memory);
  g_mutex_clear(&device->build_lock);
  g_mutex_clear(&device->lock);
  if (device == cpu_current_device())
    cpu_enter(NULL);
  g_free(device->name);
  g_free(device);
}

const Driver *cpu_driver(void) {
#define X(name, parameters) .name = cpu_##name,
#define CAPTURING(name) .name = cpu_capturing_##name,
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winitializer-overrides"
  static const Driver driver = {DRIVER_ENTRIES(X) CPU_CAPTURING_ENTRIES(CAPTURING)};
#pragma clang diagnostic pop
#undef CAPTURING
#undef X
  return &driver;
}

CUresult cpu_drain(void) { return cpu_cuCtxSynchronize(); }

void cpu_set_timed(CpuDevice *device, gboolean is_timed) { device->is_timed = is_timed; }

const char *cpu_name(const CpuDevice *device) { return device->name; }

gboolean cpu_owns_address(const CpuDevice *device, const void *address) {
  return cpu_memory_owns(device->memory, (guint64)address);
}
