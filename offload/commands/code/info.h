// %info, which reports the engine that runs a kernel, the resources that the kernel needs on a GPU,
// and how those have changed since its previous definition.
#pragma once
#include "offload/session/session.h"

// argument is KERNEL [THREADS [SHARED_BYTES]].
gboolean info_report(Session *session, const char *argument, GError **error);
