// Turns a module into machine code in this process, through ORC. Both host cells and the CPU
// device's kernels use it. One thread at a time may use a NativeJit, but any thread may free a
// NativeCode meanwhile.
#pragma once
#include "base/ir/ir.h"

typedef struct NativeJit NativeJit;
typedef struct NativeCode NativeCode;

// The address of a name that the module only declares, or NULL if there is none.
typedef void *(*NativeResolver)(const char *name, void *data);

// Cheap: ORC and the target machines are made when first needed.
NativeJit *native_jit_new(void);
// Every NativeCode of the JIT must have been freed.
void native_jit_free(NativeJit *jit);

// JITs for threads that build at the same time. It grows to as many as have been borrowed at once.
typedef GAsyncQueue NativeJitPool;
NativeJitPool *native_jit_pool_new(void);
// As for native_jit_free, and none may be borrowed.
void native_jit_pool_free(NativeJitPool *pool);
typedef struct {
  NativeJit *jit;
  NativeJitPool *pool;
} NativeJitLoan;
NativeJitLoan native_jit_borrow(NativeJitPool *pool);
void native_jit_return(NativeJitLoan *loan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NativeJitLoan, native_jit_return)

// The machine for this processor at a code generation level of 0 to 3. The JIT owns it.
LLVMTargetMachineRef native_jit_machine(NativeJit *jit, int level);

// Generates code for an optimised module and links it. The module is changed, and still belongs to
// the caller. Loaded modules do not see each other: every declaration in use goes to resolve.
// Functions that the code generator calls by itself (memcpy, sinf, __divti3) come from the process.
// The code is announced to GDB and perf. For a CPU-device kernel, perf shows the module's source
// file name.
NativeCode *native_jit_load(NativeJit *jit, LLVMModuleRef module, int level, NativeResolver resolve,
                            void *data, GError **error);
// The address of a definition that had external linkage, or NULL.
void *native_code_lookup(NativeCode *code, const char *name);
// The object file, and the offset of an address in its text section. native_code_offset returns
// FALSE for an address outside that section. Both are async-signal-safe.
GBytes *native_code_object(NativeCode *code);
gboolean native_code_offset(NativeCode *code, const void *address, guint64 *offset);
void native_code_free(NativeCode *code);
