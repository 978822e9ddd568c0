// Compiles a linked module to PTX through LLVM's NVPTX target, with the math functions of the
// toolkit's libdevice. Not thread-safe.
#pragma once
#include "base/ir/extensions.h"
#include "device/target/arch.h"

typedef struct PtxCompiler PtxCompiler;

// Cheap. It writes no PTX newer than newest_ptx, or than the toolkit reads. toolkit may be NULL.
PtxCompiler *ptx_compiler_new(const Arch *arch, int newest_ptx, const char *toolkit, int level);
void ptx_compiler_free(PtxCompiler *compiler);
void ptx_compiler_use_extensions(PtxCompiler *compiler, Extensions *extensions);

// Links libdevice and optimises, with the extensions' passes, and drops the line tables.
gboolean ptx_optimize(PtxCompiler *compiler, LLVMModuleRef module, GError **error);
gboolean ptx_optimize_with_lines(PtxCompiler *compiler, LLVMModuleRef module, GError **error);
// The optimised module's PTX, as it is or inside a fatbin.
GBytes *ptx_generate(PtxCompiler *compiler, LLVMModuleRef module, GError **error);
GBytes *ptx_generate_fatbin(PtxCompiler *compiler, LLVMModuleRef module, GError **error);

// What a linker name becomes in PTX, which allows fewer characters. The caller frees it.
char *ptx_name(const char *name);
