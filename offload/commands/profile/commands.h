// %profile, which times launches and copies, and counts what each source line of a kernel costs.
#pragma once
#include "offload/commands/common/command.h"

extern const CommandType profile_commands[];
