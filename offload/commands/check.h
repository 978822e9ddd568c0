// %check, which turns the kernel checker on and off.
#pragma once
#include "offload/commands/common/command.h"

extern const CommandType check_commands[];
