// Describes how the device runs a kernel: on a GPU, or on which engine of the CPU device and why.
#include "device/program/private.h"

#include "device/program/code.h"

static void describe(DeviceProgram *program, DeviceKernel *kernel, const char *name, GString *out) {
  g_autofree char *plain = ir_demangle(name);
  const char *reason = NULL;
  if (device_is_gpu(program->device))
    g_string_append_printf(out, "%s runs on the GPU", plain);
  else
    g_string_append_printf(
        out, "%s runs on the %s engine", plain,
        device_function_engine(program->device, device_kernel_function(kernel), &reason));
  g_string_append_printf(out, "%s%s\n", reason ? ": " : "", reason ? reason : "");
}

char *device_program_describe(DeviceProgram *program, const char *kernel, GError **error) {
  g_autoptr(GPtrArray) names = device_program_match(program, kernel, error);
  if (!names)
    return NULL;
  g_autoptr(GString) out = g_string_new(NULL);
  for (guint i = 0; i < names->len; i++) {
    g_autoptr(DeviceKernel) built = device_program_kernel(program, names->pdata[i], error);
    if (!built)
      return NULL;
    describe(program, built, names->pdata[i], out);
  }
  return g_strdup(out->str);
}
