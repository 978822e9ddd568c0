// Cuts one kernel out of the bitcode of kernels.cu, as the device program would.
#include "tests/device/cpu/session.h"

#include "base/ir/ir.h"

static GBytes *extract(const char *name) {
  g_autoptr(GMappedFile) file = g_mapped_file_new(KERNELS_PATH, FALSE, NULL);
  g_autoptr(GBytes) all = g_mapped_file_get_bytes(file);
  g_auto(LLVMContextRef) context = ir_context_new();
  g_auto(LLVMModuleRef) module = ir_read_bitcode(context, all, NULL);
  IR_EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function) && !g_str_equal(ir_name(function), name))
      LLVMDeleteFunction(function);
  return ir_write_bitcode(module);
}

CUresult session_load(const char *name, CUfunction *function, char *log, unsigned log_size) {
  g_autoptr(GBytes) bitcode = extract(name);
  DriverImage image = {DRIVER_IMAGE_MAGIC, 2, g_bytes_get_data(bitcode, NULL),
                       g_bytes_get_size(bitcode)};
  CUmodule module = NULL;
  CUresult result = cpu_driver()->cuModuleLoadDataEx(
      &module, &image, 2,
      (CUjit_option[]){CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
      (void *[]){log, GUINT_TO_POINTER(log_size)});
  return result ? result : cpu_driver()->cuModuleGetFunction(function, module, name);
}
