#include "offload/commands/code/nvidia.h"

#include "base/util/error.h"
#include "base/util/progress.h"
#include "base/util/scratch.h"

static char *find_program(const char *toolkit, const char *name, const char *package,
                          GError **error) {
  g_autofree char *own = toolkit ? g_build_filename(toolkit, "bin", name, NULL) : NULL;
  char *found = own ? g_find_program_in_path(own) : NULL;
  if (!found && !(found = g_find_program_in_path(name)))
    error_set(error,
              "%s is neither in the CUDA toolkit's bin folder nor on PATH; it comes with NVIDIA's "
              "toolkit, or as the conda package %s",
              name, package);
  return found;
}

static char *find_assembler(const char *toolkit, GError **error) {
  return find_program(toolkit, "ptxas", "cuda-nvcc-tools", error);
}

gboolean nvidia_has_assembler(const char *toolkit, GError **error) {
  g_autofree char *ptxas = find_assembler(toolkit, error);
  return ptxas != NULL;
}

static char *assemble(Scratch *scratch, const char *toolkit, const char *arch, GBytes *ptx,
                      const char *option, GError **error) {
  g_autofree char *ptxas = find_assembler(toolkit, error);
  const char *input = ptxas ? scratch_write(scratch, "kernel.ptx", ptx, error) : NULL;
  const char *cubin = scratch_path(scratch, "kernel.cubin");
  return input ? scratch_run((const char *[]){ptxas, option, "--gpu-name", arch, input,
                                              "--output-file", cubin, NULL},
                             error)
               : NULL;
}

GBytes *nvidia_assemble(const char *toolkit, const char *arch, GBytes *ptx, char **report,
                        GError **error) {
  PROGRESS_COMPILING;
  g_autoptr(Scratch) scratch = scratch_new(error);
  g_autofree char *output =
      scratch ? assemble(scratch, toolkit, arch, ptx, "--verbose", error) : NULL;
  GBytes *cubin = output ? scratch_read(scratch, "kernel.cubin", error) : NULL;
  if (cubin && report)
    *report = g_steal_pointer(&output);
  return cubin;
}

char *nvidia_disassemble(const char *toolkit, const char *arch, GBytes *ptx, GError **error) {
  PROGRESS_COMPILING;
  if (!nvidia_has_assembler(toolkit, error))
    return NULL;
  g_autofree char *nvdisasm = find_program(toolkit, "nvdisasm", "cuda-nvdisasm", error);
  g_autoptr(Scratch) scratch = nvdisasm ? scratch_new(error) : NULL;
  g_autofree char *output =
      scratch ? assemble(scratch, toolkit, arch, ptx, "--generate-line-info", error) : NULL;
  return output ? scratch_run((const char *[]){nvdisasm, "--print-code", "--print-line-info",
                                               scratch_path(scratch, "kernel.cubin"), NULL},
                              error)
                : NULL;
}
