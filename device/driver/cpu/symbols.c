// Finds the driver's exported functions by name, as dlsym does for libcuda.
#include "device/driver/cpu/cpu.h"
#include "device/driver/cpu/exports.h"

static void *find_export(const CpuExport *list, const char *name) {
  while (list->name && !g_str_equal(list->name, name))
    list++;
  return list->function;
}

static void *find_in_table(const char *name) {
#define X(entry, parameters) {#entry, offsetof(Driver, entry)},
  static const struct {
    const char *name;
    gsize offset;
  } slots[] = {DRIVER_ENTRIES(X)};
#undef X
  for (gsize i = 0; i < G_N_ELEMENTS(slots); i++)
    if (g_str_equal(slots[i].name, name))
      return G_STRUCT_MEMBER(void *, cpu_driver(), slots[i].offset);
  return NULL;
}

// The lists come first, because they also have the entries that cpu_intercept affects.
void *cpu_driver_symbol(const char *name) {
  void *function = find_export(cpu_transfer_exports, name);
  if (!function)
    function = find_export(cpu_variant_exports, name);
  return function ? function : find_in_table(name);
}
