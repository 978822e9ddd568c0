// The commands that show, change and export generated code.
#pragma once
#include "offload/commands/common/command.h"

extern const CommandType code_commands[];
