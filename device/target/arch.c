#include "device/target/arch.h"

#include "base/util/error.h"

// In ascending order.
static const Arch architectures[] = {
    {"sm_50", 50, 40},    {"sm_52", 52, 41},    {"sm_53", 53, 42},    {"sm_60", 60, 50},
    {"sm_61", 61, 50},    {"sm_62", 62, 50},    {"sm_70", 70, 60},    {"sm_72", 72, 61},
    {"sm_75", 75, 63},    {"sm_80", 80, 70},    {"sm_86", 86, 71},    {"sm_87", 87, 74},
    {"sm_88", 88, 90},    {"sm_89", 89, 78},    {"sm_90", 90, 78},    {"sm_90a", 90, 80},
    {"sm_100", 100, 86},  {"sm_100a", 100, 86}, {"sm_100f", 100, 88}, {"sm_101", 101, 86},
    {"sm_101a", 101, 86}, {"sm_101f", 101, 88}, {"sm_103", 103, 88},  {"sm_103a", 103, 88},
    {"sm_103f", 103, 88}, {"sm_110", 110, 90},  {"sm_110a", 110, 90}, {"sm_110f", 110, 90},
    {"sm_120", 120, 87},  {"sm_120a", 120, 87}, {"sm_120f", 120, 88}, {"sm_121", 121, 88},
    {"sm_121a", 121, 88}, {"sm_121f", 121, 88},
};

const Arch *arch_find(const char *name, GError **error) {
  for (gsize i = 0; i < G_N_ELEMENTS(architectures); i++)
    if (g_str_equal(architectures[i].name, name))
      return &architectures[i];
  error_set(error, "unknown GPU architecture '%s': give one such as sm_75, sm_80 or sm_90", name);
  return NULL;
}

char arch_suffix(const Arch *arch) {
  char last = arch->name[strlen(arch->name) - 1];
  return g_ascii_isdigit(last) ? 0 : last;
}

gboolean arch_runs_on(const Arch *arch, int capability) {
  if (arch_suffix(arch) == 'a')
    return capability == arch->number;
  if (arch_suffix(arch) == 'f' && capability / 10 != arch->number / 10)
    return FALSE;
  return capability >= arch->number;
}

const Arch *arch_for_gpu(int capability) {
  const Arch *newest = NULL;
  for (gsize i = 0; i < G_N_ELEMENTS(architectures); i++)
    if (!arch_suffix(&architectures[i]) && architectures[i].number <= capability)
      newest = &architectures[i];
  return newest;
}

int arch_newest_ptx(int cuda_version) {
  int major = cuda_version / 1000, minor = cuda_version % 1000 / 10;
  if (major >= 13)
    return 90; // The newest that LLVM writes.
  // From CUDA 12.6 the minor numbers are one apart: that release brought no new PTX.
  return (major - 4) * 10 + (major == 12 && minor >= 6 ? minor - 1 : minor);
}
