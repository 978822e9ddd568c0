// The limits, device flags and peer access that cells have set through the runtime API. A primary
// context can outlive the interpreter, so the runtime records each change in order to undo it.
#pragma once
#include "device/runtime/call.h"

typedef struct RuntimeSettings RuntimeSettings;

RuntimeSettings *runtime_settings_new(void);
void runtime_settings_free(RuntimeSettings *settings);
void runtime_settings_end_cell(Runtime *runtime);

// Records the value that a limit had before a cell set it.
void runtime_note_limit(Runtime *runtime, const DeviceContext *context, CUlimit limit,
                        size_t earlier_value);
// Whether the limit was first set by a cell that has ended.
gboolean runtime_limit_was_set_earlier(Runtime *runtime, const DeviceContext *context,
                                       CUlimit limit);
// Records that a cell has set the flags of a device's primary context.
void runtime_note_flags(Runtime *runtime, int ordinal);
// Records whether a device has access to a peer's memory. Returns whether it had access before.
gboolean runtime_note_peer_access(Runtime *runtime, int ordinal, int peer, gboolean is_enabled);

// Restores the default flags of a primary context, which need not be active.
void runtime_restore_flags(Runtime *runtime, const DeviceContext *context);
// Undoes every recorded change to a context, which must be current.
void runtime_restore_settings(Runtime *runtime, const DeviceContext *context);
// Drops the records of the limits and peer access that the reset of a primary context has undone.
void runtime_forget_settings(Runtime *runtime, const DeviceContext *primary);
