// The commands that measure time.
#pragma once
#include "offload/commands/common/command.h"

extern const CommandType timing_commands[];
