// The text that explains the commands. In these functions, types is an array of CommandType
// pointers.
#pragma once
#include "offload/commands/common/command.h"

// A command's usage, summary and details. The caller frees it.
char *help_describe(const CommandType *type);
// One line for each command. The caller frees it.
char *help_list(const GPtrArray *types);
// Sets the error for a name that is no command, with a suggestion if one is close. Returns FALSE.
gboolean help_refuse_unknown(const GPtrArray *types, const char *name, GError **error);
