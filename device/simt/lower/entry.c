// Wraps the kernel in @simt.kernel, which loads the arguments from the parameter buffer. Also
// records the kernel's name, parameter layout and launch bounds.
#include "base/util/error.h"
#include "device/simt/lower/passes.h"
#include "device/target/capacity.h"

#include <llvm-c/DebugInfo.h>

static LLVMValueRef find_kernel(LLVMModuleRef module) {
  IR_EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function) && LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv)
      return function;
  return NULL;
}

// The product of an attribute such as "nvvm.maxntid"="16,16".
static guint64 read_extent(LLVMValueRef kernel, const char *key, guint64 absent) {
  LLVMAttributeRef attribute =
      LLVMGetStringAttributeAtIndex(kernel, LLVMAttributeFunctionIndex, key, strlen(key));
  if (!attribute)
    return absent;
  unsigned length = 0;
  const char *value = LLVMGetStringAttributeValue(attribute, &length);
  g_autofree char *text = g_strndup(value, length);
  g_auto(GStrv) parts = g_strsplit(text, ",", 0);
  guint64 product = 1;
  for (char **part = parts; *part; part++)
    product *= g_ascii_strtoull(*part, NULL, 10);
  return product ? product : absent;
}

LLVMTypeRef lower_byval_type(LLVMValueRef function, unsigned index) {
  LLVMAttributeRef attribute = ir_parameter_attribute(function, index, "byval");
  return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

static LLVMValueRef load_argument(Lowering *lowering, LLVMValueRef kernel, unsigned index,
                                  LLVMValueRef buffer) {
  Emitter *emit = &lowering->emit;
  LLVMTypeRef held = lower_byval_type(kernel, index);
  LLVMTypeRef type = held ? held : LLVMTypeOf(LLVMGetParam(kernel, index));
  LLVMAttributeRef aligned = held ? ir_parameter_attribute(kernel, index, "align") : NULL;
  gsize alignment = aligned ? LLVMGetEnumAttributeValue(aligned)
                            : LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(emit->module), type);
  CpuParameter parameter = {.offset = cpu_round_up(lowering->kernel->parameter_bytes, alignment),
                            .size = MIN(emit_size_of(emit, type), CPU_MAX_PARAMETER_BYTES + 1)};
  g_array_append_val(lowering->kernel->parameters, parameter);
  lowering->kernel->parameter_bytes = parameter.offset + parameter.size;
  LLVMValueRef address = emit_offset(emit, buffer, parameter.offset);
  return held ? address : LLVMBuildLoad2(emit->builder, type, address, "");
}

static void wrap(Lowering *lowering, LLVMValueRef kernel) {
  Emitter *emit = &lowering->emit;
  LLVMValueRef entry = LLVMAddFunction(
      emit->module, SIMT_KERNEL_NAME,
      LLVMFunctionType(emit->none, (LLVMTypeRef[]){emit->pointer, emit->pointer}, 2, FALSE));
  // With these attributes the optimiser reads a struct argument in place. Otherwise each thread
  // would copy it.
  const char *const promises[] = {"noalias", "readonly"};
  for (gsize i = 0; i < G_N_ELEMENTS(promises); i++) {
    unsigned kind = ir_attribute_kind(promises[i]);
    LLVMAddAttributeAtIndex(entry, 1, LLVMCreateEnumAttribute(emit->context, kind, 0));
  }
  ir_add_attribute(entry, "convergent");
  emit_begin_function(emit, entry);
  LLVMSetCurrentDebugLocation2(emit->builder, NULL);
  g_autofree LLVMValueRef *arguments = g_new(LLVMValueRef, LLVMCountParams(kernel) + 1);
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++)
    arguments[i] = load_argument(lowering, kernel, i, LLVMGetParam(entry, 0));
  LLVMSetFunctionCallConv(kernel, LLVMCCallConv);
  emit_call(emit, kernel, arguments);
  LLVMBuildRetVoid(emit->builder);
  // The kernel's instructions keep their debug scope when they are inlined, so that scope must
  // belong to the wrapper.
  LLVMSetSubprogram(entry, LLVMGetSubprogram(kernel));
  LLVMSetSubprogram(kernel, NULL);
}

gboolean lower_entry(Lowering *lowering) {
  LLVMValueRef kernel = find_kernel(lowering->emit.module);
  if (!kernel)
    return error_set(lowering->error, "the module has no kernel");
  if (read_extent(kernel, "nvvm.cluster_dim", 1) > 1)
    return error_set(lowering->error, "the CPU device does not support thread block clusters");
  lowering->kernel->name = g_strdup(ir_name(kernel));
  guint64 bound = read_extent(kernel, "nvvm.maxntid", CPU_MAX_BLOCK_THREADS);
  lowering->kernel->max_threads = MIN(bound, CPU_MAX_BLOCK_THREADS);
  wrap(lowering, kernel);
  if (lowering->kernel->parameter_bytes > CPU_MAX_PARAMETER_BYTES)
    return error_set(lowering->error, "the kernel's parameters take more than %d bytes",
                     CPU_MAX_PARAMETER_BYTES);
  return TRUE;
}
