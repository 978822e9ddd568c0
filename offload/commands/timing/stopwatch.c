#include "offload/commands/timing/stopwatch.h"

#include "base/util/error.h"
#include "offload/commands/display/text.h"
#include "offload/session/await.h"
#include <time.h>

struct Stopwatch {
  TandemInterpreter *interpreter;
  ProgressObserver observer;
  CUevent events[2];            // NULL on the CPU device, and once the statement has reset the GPU.
  const DeviceContext *context; // Theirs. It is a primary one, whose end is always noticed.
  unsigned long long context_id;
  gboolean is_running, is_paused;
  double started, compile_started, compile_seconds;
  Lap lap;
  GError *error;
};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static gboolean check(Stopwatch *stopwatch, CUresult result) {
  return !stopwatch->error && device_check(result, "time the device", &stopwatch->error);
}

static gboolean has_events(Stopwatch *stopwatch) {
  if (!device_is_live(stopwatch->interpreter->device, stopwatch->context) ||
      stopwatch->context->id != stopwatch->context_id)
    stopwatch->events[0] = stopwatch->events[1] = NULL;
  return stopwatch->events[0] != NULL;
}

// The statement may have made another context current.
static gboolean record(Stopwatch *stopwatch, CUevent event) {
  Device *device = stopwatch->interpreter->device;
  DEVICE_USE(device, stopwatch->context->handle);
  return check(stopwatch, device_driver(device)->cuEventRecord(event, NULL));
}

void stopwatch_start(Stopwatch *stopwatch) {
  if (stopwatch->is_running)
    return;
  stopwatch->is_running = TRUE;
  if (has_events(stopwatch))
    record(stopwatch, stopwatch->events[0]);
  stopwatch->started = now();
}

// An event does not follow non-blocking streams or other contexts, so it comes after a wait for
// all.
void stopwatch_stop(Stopwatch *stopwatch) {
  double returned = now();
  if (!stopwatch->is_running)
    return;
  stopwatch->is_running = FALSE;
  if (stopwatch->error || !await_devices(stopwatch->interpreter, &stopwatch->error))
    return;
  const Driver *driver = device_enter(stopwatch->interpreter->device);
  CUevent *events = stopwatch->events;
  float milliseconds = 0;
  if (!has_events(stopwatch))
    stopwatch->lap.seconds += now() - stopwatch->started;
  else if (record(stopwatch, events[1]) &&
           check(stopwatch, driver->cuEventSynchronize(events[1])) &&
           check(stopwatch, driver->cuEventElapsedTime(&milliseconds, events[0], events[1])))
    stopwatch->lap.seconds += milliseconds / 1e3;
  stopwatch->lap.host_seconds += returned - stopwatch->started;
}

// Work that is queued already must end first, or it would go on while the watch stood still. During
// a capture nothing may wait, so there the time is taken off instead.
static void note_compiling(gboolean begins, void *data) {
  Stopwatch *stopwatch = data;
  if (begins) {
    stopwatch->is_paused = stopwatch->is_running && await_is_possible(stopwatch->interpreter, NULL);
    if (stopwatch->is_paused)
      stopwatch_stop(stopwatch);
    stopwatch->compile_started = now();
    return;
  }
  double spent = now() - stopwatch->compile_started;
  stopwatch->compile_seconds += spent;
  if (stopwatch->is_running) {
    stopwatch->lap.seconds -= spent;
    stopwatch->lap.host_seconds -= spent;
  }
  if (stopwatch->is_paused)
    stopwatch_start(stopwatch);
}

Stopwatch *stopwatch_new(TandemInterpreter *self, GError **error) {
  if (progress_has_observer()) {
    error_set(error, "a statement is being timed already");
    return NULL;
  }
  if (!await_is_possible(self, error))
    return NULL;
  g_autoptr(Stopwatch) stopwatch = g_new(Stopwatch, 1);
  const DeviceContext *context = device_primary(self->device, device_current(self->device));
  *stopwatch = (Stopwatch){self, {note_compiling, stopwatch}, .context = context};
  DEVICE_USE(self->device, context->handle);
  const Driver *driver = device_driver(self->device);
  stopwatch->context_id = context->id;
  for (int i = 0; i < 2 && device_is_gpu(self->device); i++)
    if (!device_check(driver->cuEventCreate(&stopwatch->events[i], 0), "make an event", error))
      return NULL;
  progress_observe(&stopwatch->observer);
  device_set_timed(self->device, TRUE);
  return g_steal_pointer(&stopwatch);
}

void stopwatch_free(Stopwatch *stopwatch) {
  progress_observe(NULL);
  device_set_timed(stopwatch->interpreter->device, FALSE);
  for (int i = 0; i < 2 && has_events(stopwatch) && stopwatch->events[i]; i++)
    device_driver(stopwatch->interpreter->device)->cuEventDestroy_v2(stopwatch->events[i]);
  g_clear_error(&stopwatch->error);
  g_free(stopwatch);
}

gboolean stopwatch_take_lap(Stopwatch *stopwatch, Lap *lap, GError **error) {
  *lap = stopwatch->lap;
  stopwatch->lap = (Lap){0};
  stopwatch->is_running = FALSE;
  if (!stopwatch->error)
    return TRUE;
  g_propagate_error(error, g_steal_pointer(&stopwatch->error));
  return FALSE;
}

char *stopwatch_describe(const Stopwatch *stopwatch, const Lap *lap) {
  const char *name = device_name(stopwatch->interpreter->device);
  g_autofree char *compiling = stopwatch_format(stopwatch->compile_seconds);
  GString *line = g_string_new(NULL);
  if (!stopwatch->events[0] && device_is_gpu(stopwatch->interpreter->device))
    g_string_printf(line, "wall clock with the %s, since the statement reset it", name);
  else if (!stopwatch->events[0])
    g_string_printf(line, "wall clock with the %s, not a GPU's time", name);
  else if (lap->host_seconds < 0.9 * lap->seconds)
    g_string_printf(line, "device events on the %s", name);
  else
    g_string_printf(line,
                    "device events on the %s, but the host was in the statement throughout, so "
                    "this may be the host's time",
                    name);
  if (stopwatch->interpreter->checking)
    g_string_append(line, ", and slowed by the checker");
  g_string_append_printf(line, "; %s of compiling left out", compiling);
  return g_string_free(line, FALSE);
}

const char *stopwatch_unit(double seconds, double *size) {
  static const char *const units[] = {"s", "ms", "µs", "ns"};
  gsize unit = 0;
  for (*size = 1; seconds < *size * 0.9995 && unit + 1 < G_N_ELEMENTS(units); unit++)
    *size /= 1000;
  return units[unit];
}

char *stopwatch_format(double seconds) {
  double size = 0;
  const char *unit = stopwatch_unit(seconds, &size);
  double number = MAX(seconds, 0) / size;
  GString *text = g_string_new(NULL);
  text_append(text, "%.*f %s", number < 9.995 ? 2 : number < 99.95, number, unit);
  return g_string_free(text, FALSE);
}
