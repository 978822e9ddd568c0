// The global and constant variables of a loaded module, and the device memory that holds them. The
// set does not change once it is loaded, so any thread may search it.
#pragma once
#include "base/ir/ir.h"
#include "device/cpu/context.h"

typedef struct CpuVariables CpuVariables;

typedef struct {
  CUdeviceptr address;
  gsize size;
} CpuVariable;

// The memory will belong to this context.
CpuVariables *cpu_variables_new(CpuContext *context);
// Frees the memory too, so no kernel of the module may be running.
void cpu_variables_free(CpuVariables *variables);

// Allocates and initialises the module's variables, and replaces each in the IR by its address.
// __shared__ variables and constants with local linkage stay in the IR, for each kernel to copy.
CUresult cpu_variables_load(CpuVariables *variables, LLVMModuleRef module, GError **error);
gboolean cpu_variables_is_empty(const CpuVariables *variables);
// The variable with this linker name, or NULL.
const CpuVariable *cpu_variables_find(const CpuVariables *variables, const char *name);

static inline gboolean cpu_has_local_linkage(LLVMValueRef global) {
  return LLVMGetLinkage(global) == LLVMInternalLinkage ||
         LLVMGetLinkage(global) == LLVMPrivateLinkage;
}
