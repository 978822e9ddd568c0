// Waits for the devices in the middle of a cell. A fault stays for the end of the cell to report.
#pragma once
#include "offload/session/interpreter.h"

// Fails while a stream is capturing, which a wait would spoil.
gboolean await_is_possible(TandemInterpreter *self, GError **error);
gboolean await_devices(TandemInterpreter *self, GError **error);
