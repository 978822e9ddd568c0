// Connects PTX instructions with the intrinsics and libdevice functions that do the same thing.
// Each such operation has one definition: either the instruction is lowered to a call, which the
// device library defines, or the call is lowered as the instruction.
#include "device/ptx/functions.h"
#include "device/ptx/lowering.h"

#include <string.h>

LLVMValueRef ptx_intrinsic(Ptx *ptx, const char *name, LLVMValueRef *arguments, unsigned count) {
  g_autofree char *full_name = g_strconcat("llvm.", name, NULL);
  unsigned id = ir_intrinsic_id(full_name);
  if (!id) {
    ptx_fail(ptx, "there is no such form");
    return NULL;
  }
  LLVMTypeRef overload = LLVMIntrinsicIsOverloaded(id) ? LLVMTypeOf(arguments[0]) : NULL;
  LLVMValueRef function =
      LLVMGetIntrinsicDeclaration(ptx->ir->module, id, &overload, overload != NULL);
  g_assert(LLVMCountParams(function) == count);
  for (unsigned i = 0; i < count; i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, i));
    if (type != LLVMTypeOf(arguments[i]))
      arguments[i] = emit_from_bits(ptx->ir, emit_to_bits(ptx->ir, arguments[i]), type);
  }
  return emit_call(ptx->ir, function, arguments);
}

static const struct {
  const char *callee, *text;
} instructions[] = {
    {"llvm.nvvm.prmt", "prmt.b32 %0, %1, %2, %3;"},
    {"llvm.nvvm.griddepcontrol.wait", "griddepcontrol.wait;"},
    {"llvm.nvvm.griddepcontrol.launch.dependents", "griddepcontrol.launch_dependents;"},
#define ROW(name, count, to, from, text) {"__nv_" #name, text},
    PTX_FUNCTIONS(ROW)
#undef ROW
};

char *ptx_text_of_call(LLVMValueRef call, guint result_count) {
  static const char prefix[] = "llvm.nvvm.";
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  const char *name = callee && LLVMIsDeclaration(callee) ? ir_name(callee) : "";
  gboolean is_intrinsic = g_str_has_prefix(name, prefix);
  if (!is_intrinsic && !g_str_has_prefix(name, "__nv_"))
    return NULL;
  for (gsize i = 0; i < G_N_ELEMENTS(instructions); i++)
    if (g_str_equal(name, instructions[i].callee))
      return g_strdelimit(g_strdup(instructions[i].text), "%", '$');
  if (!is_intrinsic)
    return NULL;
  char *text = ptx_async_intrinsic_text(name + strlen(prefix));
  return text ? text : ptx_matrix_intrinsic_text(call, name + strlen(prefix), result_count);
}
