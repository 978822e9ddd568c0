// The previous name of this header, until device/driver has moved to the new one.
#pragma once
#include "device/cpu/tool.h"
