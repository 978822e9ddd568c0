// Small helpers for the passes that rewrite a module.
#pragma once
#include "base/ir/ir.h"

#include <llvm-c/Target.h>

typedef struct {
  LLVMModuleRef module;
  LLVMContextRef context;
  LLVMBuilderRef builder;
  LLVMTypeRef none, i1, i8, i32, i64, pointer;
} Emitter;

Emitter emitter_new(LLVMModuleRef module);
void emitter_clear(Emitter *emit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Emitter, emitter_clear)

// Every instruction of the module. It survives erasing the current one.
#define EMIT_EACH_INSTRUCTION(instruction, module)                                                 \
  IR_EACH_FUNCTION (each_function, module)                                                         \
    IR_EACH_BLOCK (each_block, each_function)                                                      \
      IR_EACH_INSTRUCTION (instruction, each_block)
// Every call of a function. It survives erasing the current one.
#define EMIT_EACH_CALL(call, function)                                                             \
  IR_EACH_USE (each_use, function)                                                                 \
    for (LLVMValueRef call = LLVMGetUser(each_use); call; call = NULL)

// Moves the builder. What it then makes has the instruction's source line.
void emit_before(Emitter *emit, LLVMValueRef instruction);
void emit_at_entry(Emitter *emit, LLVMValueRef function);
// Erases the instruction, with the value in its place if it has uses.
void emit_replace(LLVMValueRef instruction, LLVMValueRef value);

LLVMValueRef emit_i32(Emitter *emit, guint32 value);
LLVMValueRef emit_i64(Emitter *emit, guint64 value);
// The type of a vector's elements, or any other type itself.
LLVMTypeRef emit_scalar_type(LLVMTypeRef type);
// An integer constant, or a vector of them.
LLVMValueRef emit_splat(LLVMTypeRef type, gint64 value);
LLVMValueRef emit_offset(Emitter *emit, LLVMValueRef pointer, guint64 bytes);
LLVMValueRef emit_call(Emitter *emit, LLVMValueRef function, LLVMValueRef *arguments);
// Calls a function by name, declaring it from the types of the arguments if need be.
LLVMValueRef emit_named_call(Emitter *emit, const char *name, LLVMTypeRef result,
                             LLVMValueRef *arguments, unsigned count);
#define EMIT_CALL(emit, name, result, ...)                                                         \
  emit_named_call(emit, name, result, (LLVMValueRef[]){__VA_ARGS__},                               \
                  sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef))
// Declares an intrinsic for the types that it is overloaded on.
LLVMValueRef emit_intrinsic(Emitter *emit, const char *name, LLVMTypeRef *types, unsigned count);

// The name of what an instruction calls, or "" if it is not a call.
const char *emit_callee_name(LLVMValueRef instruction);
gsize emit_size_of(Emitter *emit, LLVMTypeRef type);
// The size of an alloca that is made once for each call of its function, and else -1.
gssize emit_static_alloca_size(Emitter *emit, LLVMValueRef instruction);
