// The GPU architectures that device code can be compiled for, and the PTX versions that go with
// them and with each CUDA release. PTX versions are times ten; CUDA's are as CUDART_VERSION has
// them.
#pragma once
#include <glib.h>

typedef struct {
  const char *name; // Such as "sm_90a".
  int number;       // Such as 90.
  int oldest_ptx;   // The first PTX version to know it.
} Arch;

// Fails with an error that names it if there is no such architecture.
const Arch *arch_find(const char *name, GError **error);
// The newest architecture whose code runs on a GPU of this compute capability, or NULL.
const Arch *arch_for_gpu(int capability);
gboolean arch_runs_on(const Arch *arch, int capability);
// 'a' for code that runs on one architecture only, 'f' for one family only, else 0.
char arch_suffix(const Arch *arch);

// The newest PTX that a driver or toolkit of this version reads.
int arch_newest_ptx(int cuda_version);
