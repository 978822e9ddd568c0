// %export: the live definitions as files for other programs.
#pragma once
#include "offload/session/interpreter.h"

// The extension chooses the format. A file that is there is replaced only by a whole new one.
gboolean export_definitions(TandemInterpreter *self, const char *path, GError **error);
