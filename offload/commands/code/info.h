// %info: what runs a kernel, what it needs of a GPU, and how that has changed.
#pragma once
#include "offload/session/interpreter.h"

// argument is KERNEL [THREADS [SHARED_BYTES]].
gboolean info_say(TandemInterpreter *self, const char *argument, GError **error);
