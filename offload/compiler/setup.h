// Finds the toolkit and Tandem's own files, and makes each side's command line for Clang.
#pragma once
#include "device/driver/device.h"

// The options that ask for a debugger's information.
#define SETUP_DEBUG_PATTERN "^-g(gdb)?[23]?$"

// Sets *toolkit to a folder, or to NULL for the built-in headers. A path that was asked for must be
// a toolkit.
gboolean setup_find_toolkit(const char *asked, char **toolkit, GError **error);
// The path of a file in the folder beside the library.
char *setup_resource(const char *name);
// The last -O among the arguments, from 0 to 3.
gboolean setup_level(const char *const *arguments, int *level, GError **error);
// A floating MESSAGE_START. includes are lines to precompile with the prelude, or NULL.
GVariant *setup_start_message(gboolean for_device, const Device *device, const char *toolkit,
                              const char *const *arguments, const char *includes);
