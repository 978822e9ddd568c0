// What an extension's host code calls through the hooks of _hooks.py. It uses PyTorch's C++
// interface, so Tandem compiles it against the installed PyTorch, as it does the extensions.
#include "support/devices.h"
#include "support/faults.h"
#include "support/libraries.h"
#include "support/work.h"
