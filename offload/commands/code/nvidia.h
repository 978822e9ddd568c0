// Runs NVIDIA's ptxas and nvdisasm, from the toolkit's folder (which may be NULL) or from PATH.
// Neither needs a GPU. Where one is not installed, the error says so and how to get it.
#pragma once
#include <glib.h>

gboolean nvidia_has_assembler(const char *toolkit, GError **error);
// Returns a cubin. Unless report is NULL, it is set to ptxas's report of each function's resources,
// which the caller frees.
GBytes *nvidia_assemble(const char *toolkit, const char *arch, GBytes *ptx, char **report,
                        GError **error);
// nvdisasm's listing of the code, with the lines that the PTX's directives give.
char *nvidia_disassemble(const char *toolkit, const char *arch, GBytes *ptx, GError **error);
