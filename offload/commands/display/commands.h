// The commands that display data. Each becomes a call of the function of the same name in
// include/prelude/tandem/display.h.
#pragma once
#include "offload/commands/common/command.h"

extern const CommandType display_commands[];
