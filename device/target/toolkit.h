// Finds the version, libdevice and libraries of the user's CUDA toolkit, given the toolkit's
// folder.
#pragma once
#include <glib.h>

// The release that the built-in headers follow.
#define TOOLKIT_BUILT_IN_VERSION 13000

// The CUDART_VERSION that cells are compiled with. folder is NULL for the built-in headers.
int toolkit_version(const char *folder);
// The path of libdevice's bitcode, or NULL. The caller frees it.
char *toolkit_libdevice(const char *folder);
// The path of a library such as "cudart" in the toolkit, or NULL. The caller frees it.
char *toolkit_find_library(const char *folder, const char *name);
// Opens a library such as "cudart" from the toolkit, or else from the system's search path.
void *toolkit_open_library(const char *folder, const char *name, GError **error);
