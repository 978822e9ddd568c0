// The two symbols of GDB's JIT interface. GDB needs them to be global, and libtandem exports only
// tandem_* names, so they are in a library of their own that -g loads.
#include "base/jit/gdb_interface.h"

GdbDescriptor __jit_debug_descriptor = {.version = 1};

// GDB keeps a breakpoint here.
void __jit_debug_register_code(void) { __asm__ volatile("" ::: "memory"); }
