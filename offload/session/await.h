// Waits for the devices in the middle of a cell. A kernel fault is not cleared, so that the end of
// the cell reports it.
#pragma once
#include "offload/session/session.h"

// Fails while a stream is capturing, since a wait would invalidate the capture.
gboolean await_is_possible(Session *session, GError **error);
gboolean await_devices(Session *session, GError **error);
