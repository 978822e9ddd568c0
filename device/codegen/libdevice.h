// The built-in libdevice, for a GPU on a machine that has no CUDA toolkit. Its sources are in
// libdevice/ and math/.
#pragma once
#include "base/ir/ir.h"

// The bitcode, which is embedded in this library. The caller unrefs it.
GBytes *libdevice_bitcode(void);
// Renames the built-in libdevice's functions from nv_* to the __nv_* names that kernels call. It
// has no effect on the toolkit's libdevice.
void libdevice_export(LLVMModuleRef library);
// Applies nvcc's defaults to a module that NVIDIA's libdevice has been linked into: square roots
// are correctly rounded, and a product may be fused with a sum. Do not use it with the built-in
// one.
void libdevice_configure(LLVMModuleRef module);
// Fails if an optimised module still needs a function that only the toolkit's libdevice has.
gboolean libdevice_check(LLVMModuleRef module, GError **error);
