// %export, which writes the live definitions as files for other programs.
#pragma once
#include "offload/session/session.h"

// The extension chooses the format. An existing file is replaced only once the new one is complete.
gboolean export_definitions(Session *session, const char *path, GError **error);
