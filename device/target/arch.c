// The table of architectures. The limits are NVIDIA's, from the technical specifications in the
// CUDA programming guide and from the toolkit's occupancy calculator.
#include "device/target/arch.h"

#include "base/util/error.h"

enum { PLAIN, ONE_ARCHITECTURE, ONE_FAMILY, VARIANTS };

typedef struct {
  Arch variants[VARIANTS]; // A variant whose oldest_ptx is 0 does not exist.
  ArchLimits limits;
} Capability;

#define ROW(number, ptx, ptx_a, ptx_f, threads, blocks, shared_kib, block_kib, reserved_kib,       \
            granularity, block_registers_k, partitions)                                            \
  {                                                                                                \
    .variants = {[PLAIN] = {"sm_" #number, number, ptx},                                           \
                 [ONE_ARCHITECTURE] = {"sm_" #number "a", number, ptx_a},                          \
                 [ONE_FAMILY] = {"sm_" #number "f", number, ptx_f}},                               \
    .limits = {                                                                                    \
      .resident_threads = (threads),                                                               \
      .resident_blocks = (blocks),                                                                 \
      .shared_bytes = (shared_kib) << 10,                                                          \
      .block_shared_bytes = (block_kib) << 10,                                                     \
      .reserved_shared_bytes = (reserved_kib) << 10,                                               \
      .shared_granularity = (granularity),                                                         \
      .block_registers = (block_registers_k) << 10,                                                \
      .register_partitions = (partitions)                                                          \
    }                                                                                              \
  }

// In ascending order.
// clang-format off
static const Capability capabilities[] = {
    //       oldest PTX    resident         shared memory (KiB)     (bytes)  registers
    //  sm   plain  a   f  threads blocks   all  block  reserved    unit     block (K)  partitions
    ROW(50,  40,    0,  0, 2048,   32,      64,  48,    0,          256,     64,        4),
    ROW(52,  41,    0,  0, 2048,   32,      96,  48,    0,          256,     64,        4),
    ROW(53,  42,    0,  0, 2048,   32,      64,  48,    0,          256,     32,        4),
    ROW(60,  50,    0,  0, 2048,   32,      64,  48,    0,          256,     64,        2),
    ROW(61,  50,    0,  0, 2048,   32,      96,  48,    0,          256,     64,        4),
    ROW(62,  50,    0,  0, 2048,   32,      64,  48,    0,          256,     32,        4),
    ROW(70,  60,    0,  0, 2048,   32,      96,  96,    0,          256,     64,        4),
    ROW(72,  61,    0,  0, 2048,   32,      96,  96,    0,          256,     64,        4),
    ROW(75,  63,    0,  0, 1024,   16,      64,  64,    0,          256,     64,        4),
    ROW(80,  70,    0,  0, 2048,   32,      164, 163,   1,          128,     64,        4),
    ROW(86,  71,    0,  0, 1536,   16,      100, 99,    1,          128,     64,        4),
    ROW(87,  74,    0,  0, 1536,   16,      164, 163,   1,          128,     64,        4),
    ROW(88,  90,    0,  0, 1536,   16,      100, 99,    1,          128,     64,        4),
    ROW(89,  78,    0,  0, 1536,   24,      100, 99,    1,          128,     64,        4),
    ROW(90,  78,   80,  0, 2048,   32,      228, 227,   1,          128,     64,        4),
    ROW(100, 86,   86, 88, 2048,   32,      228, 227,   1,          128,     64,        4),
    ROW(101, 86,   86, 88, 1536,   24,      228, 227,   1,          128,     64,        4),
    ROW(103, 88,   88, 88, 2048,   32,      228, 227,   1,          128,     64,        4),
    ROW(110, 90,   90, 90, 1536,   24,      228, 227,   1,          128,     64,        4),
    ROW(120, 87,   87, 88, 1536,   24,      100, 99,    1,          128,     64,        4),
    ROW(121, 88,   88, 88, 1536,   24,      100, 99,    1,          128,     64,        4),
};
// clang-format on

const Arch *arch_find(const char *name, GError **error) {
  for (gsize i = 0; i < G_N_ELEMENTS(capabilities); i++)
    for (int variant = 0; variant < VARIANTS; variant++) {
      const Arch *arch = &capabilities[i].variants[variant];
      if (arch->oldest_ptx && g_str_equal(arch->name, name))
        return arch;
    }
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

// The last row that is not newer than the compute capability, or else the first row.
static const Capability *nearest_row(int capability) {
  const Capability *row = &capabilities[G_N_ELEMENTS(capabilities) - 1];
  while (row > capabilities && row->variants[PLAIN].number > capability)
    row--;
  return row;
}

const Arch *arch_for_gpu(int capability) {
  const Arch *arch = &nearest_row(capability)->variants[PLAIN];
  return arch->number <= capability ? arch : NULL;
}

const ArchLimits *arch_limits(int capability) { return &nearest_row(capability)->limits; }

int arch_newest_ptx(int cuda_version) {
  int major = cuda_version / 1000, minor = cuda_version % 1000 / 10;
  if (major >= 13)
    return 90; // This is the newest PTX that LLVM writes.
  // CUDA 12.6 brought no new PTX, so from that release PTX's minor number is one less than CUDA's.
  return (major - 4) * 10 + (major == 12 && minor >= 6 ? minor - 1 : minor);
}
