// Tandem's own libdevice, for a GPU on a machine with no toolkit. Its sources are in libdevice/.
#pragma once
#include "base/ir/ir.h"

// The bitcode, which is part of this program.
GBytes *libdevice_bitcode(void);
// Gives the functions of a module read from that bitcode the __nv_ names that kernels call. Leaves
// the toolkit's libdevice as it is.
void libdevice_export(LLVMModuleRef library);
// Gives NVIDIA's libdevice, once it is linked in, nvcc's defaults: square roots are correctly
// rounded, and a product may be fused with a sum. It is not for Tandem's own.
void libdevice_configure(LLVMModuleRef module);
// Fails if an optimised module still needs a function that only the toolkit's libdevice has.
gboolean libdevice_check(LLVMModuleRef module, GError **error);
