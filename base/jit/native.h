// Turns a module into machine code in this process, through ORC. Host cells and the CPU device's
// kernels both end here. One thread at a time may use a NativeJit and its code handles.
#pragma once
#include "base/ir/ir.h"

typedef struct NativeJit NativeJit;
typedef struct NativeCode NativeCode;

// The address of a name that the module only declares, or NULL if there is none.
typedef void *(*NativeResolver)(const char *name, void *data);

// Cheap: ORC and the target machines are made when first needed.
NativeJit *native_jit_new(void);
// Its code must have been freed.
void native_jit_free(NativeJit *jit);
// The machine for this processor at a code generation level of 0 to 3. The JIT owns it.
LLVMTargetMachineRef native_jit_machine(NativeJit *jit, int level);

// Generates code for an optimised module, which it changes but does not take, and links it. Loaded
// modules never see each other: every declaration in use goes to resolve. What the code generator
// calls by itself (memcpy, sinf, __divti3) comes from the process. The code is announced to GDB
// and perf, which knows a CPU-device kernel by its module's source file name.
NativeCode *native_jit_load(NativeJit *jit, LLVMModuleRef module, int level, NativeResolver resolve,
                            void *data, GError **error);
// The address of a definition that had external linkage, or NULL.
void *native_code_lookup(NativeCode *code, const char *name);
// The object file, and where in its text an address lies. FALSE if not there. Async-signal-safe.
GBytes *native_code_object(NativeCode *code);
gboolean native_code_offset(NativeCode *code, const void *address, guint64 *offset);
void native_code_free(NativeCode *code);
