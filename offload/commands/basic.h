// The commands that act on the session as a whole: %lib, %quit, %reset, %run, %save, %undo and
// %who.
#pragma once
#include "offload/commands/common/command.h"

extern const CommandType basic_commands[];
