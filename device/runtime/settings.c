#include "device/runtime/settings.h"

typedef struct {
  const DeviceContext *context;
  CUlimit limit;
  size_t earlier_value;
  guint cell; // The cell that made the change.
} LimitChange;

struct RuntimeSettings {
  GMutex lock;
  GArray *limit_changes;           // Oldest first.
  guint cell;                      // The number of cells that have ended.
  guint64 peers[DEVICE_MAX_COUNT]; // For each device, a bit for each peer that it can access.
  gboolean has_set_flags[DEVICE_MAX_COUNT]; // Atomic.
};

RuntimeSettings *runtime_settings_new(void) {
  RuntimeSettings *settings = g_new0(RuntimeSettings, 1);
  g_mutex_init(&settings->lock);
  settings->limit_changes = g_array_new(FALSE, FALSE, sizeof(LimitChange));
  return settings;
}

void runtime_settings_free(RuntimeSettings *settings) {
  g_array_unref(settings->limit_changes);
  g_mutex_clear(&settings->lock);
  g_free(settings);
}

void runtime_settings_end_cell(Runtime *runtime) {
  RUNTIME_LOCK(runtime->settings);
  runtime->settings->cell++;
}

void runtime_note_limit(Runtime *runtime, const DeviceContext *context, CUlimit limit,
                        size_t earlier_value) {
  RuntimeSettings *settings = runtime->settings;
  RUNTIME_LOCK(settings);
  LimitChange change = {
      .context = context, .limit = limit, .earlier_value = earlier_value, .cell = settings->cell};
  g_array_append_val(settings->limit_changes, change);
}

gboolean runtime_limit_was_set_earlier(Runtime *runtime, const DeviceContext *context,
                                       CUlimit limit) {
  RuntimeSettings *settings = runtime->settings;
  RUNTIME_LOCK(settings);
  for (guint i = 0; i < settings->limit_changes->len; i++) {
    const LimitChange *change = &g_array_index(settings->limit_changes, LimitChange, i);
    if (change->context == context && change->limit == limit)
      return change->cell != settings->cell;
  }
  return FALSE;
}

static gboolean take_newest_change(RuntimeSettings *settings, const DeviceContext *context,
                                   LimitChange *change) {
  RUNTIME_LOCK(settings);
  for (guint i = settings->limit_changes->len; i-- > 0;) {
    *change = g_array_index(settings->limit_changes, LimitChange, i);
    if (change->context == context)
      return g_array_remove_index(settings->limit_changes, i) != NULL;
  }
  return FALSE;
}

void runtime_note_flags(Runtime *runtime, int ordinal) {
  g_atomic_int_set(&runtime->settings->has_set_flags[ordinal], TRUE);
}

void runtime_restore_flags(Runtime *runtime, const DeviceContext *context) {
  if (context->kind == CONTEXT_PRIMARY &&
      g_atomic_int_exchange(&runtime->settings->has_set_flags[context->ordinal], FALSE))
    runtime->driver->cuDevicePrimaryCtxSetFlags_v2(device_handle(runtime->device, context->ordinal),
                                                   0);
}

gboolean runtime_note_peer_access(Runtime *runtime, int ordinal, int peer, gboolean is_enabled) {
  RuntimeSettings *settings = runtime->settings;
  RUNTIME_LOCK(settings);
  guint64 bit = (guint64)1 << peer, earlier = settings->peers[ordinal];
  settings->peers[ordinal] = is_enabled ? earlier | bit : earlier & ~bit;
  return (earlier & bit) != 0;
}

static void disable_peer_access(Runtime *runtime, int ordinal, int peer) {
  if (!runtime_note_peer_access(runtime, ordinal, peer, FALSE))
    return;
  DEVICE_USE(runtime->device, device_primary(runtime->device, ordinal)->handle);
  device_wait(runtime->device, FALSE); // A running kernel may still be using the access.
  runtime->driver->cuCtxDisablePeerAccess(device_primary(runtime->device, peer)->handle);
}

void runtime_restore_settings(Runtime *runtime, const DeviceContext *context) {
  gboolean is_primary = context->kind == CONTEXT_PRIMARY;
  for (int other = 0; is_primary && other < device_count(runtime->device); other++) {
    disable_peer_access(runtime, context->ordinal, other);
    disable_peer_access(runtime, other, context->ordinal);
  }
  runtime_restore_flags(runtime, context);
  for (LimitChange change; take_newest_change(runtime->settings, context, &change);)
    runtime->driver->cuCtxSetLimit(change.limit, change.earlier_value);
  if (is_primary)
    device_restore_defaults(runtime->device, context);
}

void runtime_forget_settings(Runtime *runtime, const DeviceContext *primary) {
  for (int other = 0; other < device_count(runtime->device); other++) {
    runtime_note_peer_access(runtime, primary->ordinal, other, FALSE);
    runtime_note_peer_access(runtime, other, primary->ordinal, FALSE);
  }
  for (LimitChange change; take_newest_change(runtime->settings, primary, &change);)
    continue;
}
