// Reads the limits on memory from /proc, from the control groups' files and from getrlimit.
#include "device/cpu/system_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#define UNLIMITED G_MAXUINT64
enum { KIB = 1024 };

// The names of a control group's files and counters, which differ between cgroup v1 and v2.
typedef struct {
  const char *mount, *limit, *usage, *caches[2];
} Hierarchy;

static const Hierarchy version_1 = {.mount = "sys/fs/cgroup/memory",
                                    .limit = "memory.limit_in_bytes",
                                    .usage = "memory.usage_in_bytes",
                                    .caches = {"\ntotal_active_file", "\ntotal_inactive_file"}};
static const Hierarchy version_2 = {.mount = "sys/fs/cgroup",
                                    .limit = "memory.max",
                                    .usage = "memory.current",
                                    .caches = {"\nactive_file", "\ninactive_file"}};

static char *read_file(const char *folder, const char *name) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  char *text = NULL;
  return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static guint64 number_after(const char *text, const char *label, guint64 unit, guint64 otherwise) {
  const char *found = strstr(text, label), *start = found ? found + strlen(label) : "";
  char *end = NULL;
  guint64 number = g_ascii_strtoull(start, &end, 10);
  return end == start ? otherwise : number * unit;
}

static guint64 left(guint64 limit, guint64 used) { return limit - MIN(used, limit); }

static void apply_group(CpuSystemMemory *memory, const char *folder, const Hierarchy *hierarchy,
                        guint64 physical) {
  g_autofree char *limit_text = read_file(folder, hierarchy->limit);
  guint64 limit = number_after(limit_text, "", 1, UNLIMITED);
  if (limit >= physical)
    return;
  g_autofree char *usage = read_file(folder, hierarchy->usage);
  g_autofree char *counters = read_file(folder, "memory.stat");
  guint64 used = number_after(usage, "", 1, 0);
  for (gsize i = 0; i < G_N_ELEMENTS(hierarchy->caches); i++)
    used = left(used, number_after(counters, hierarchy->caches[i], 1, 0));
  memory->total = MIN(memory->total, limit);
  memory->available = MIN(memory->available, left(limit, used));
}

// Each line of /proc/self/cgroup is NUMBER:CONTROLLERS:PATH. Every ancestor of the process's group
// is checked too, because a batch system puts its limit on an ancestor, and a container may show
// its own group as the root.
static void apply_groups(CpuSystemMemory *memory, const char *root, guint64 physical) {
  g_autofree char *text = read_file(root, "proc/self/cgroup");
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
    if (g_strv_length(fields) < 3 || (*fields[1] && !g_str_equal(fields[1], "memory")))
      continue;
    const Hierarchy *hierarchy = *fields[1] ? &version_1 : &version_2;
    for (char *end = strchr(fields[2], 0); end; end = strrchr(fields[2], '/')) {
      *end = 0;
      g_autofree char *folder = g_build_filename(root, hierarchy->mount, fields[2], NULL);
      apply_group(memory, folder, hierarchy, physical);
    }
  }
}

static guint64 limit_of(int resource) {
  struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

static void apply_limit(CpuSystemMemory *memory, const char *root, int resource,
                        const char *label) {
  guint64 limit = limit_of(resource);
  if (limit == RLIM_INFINITY)
    return;
  g_autofree char *status = read_file(root, "proc/self/status");
  memory->total = MIN(memory->total, limit);
  memory->mappable = MIN(memory->mappable, left(limit, number_after(status, label, KIB, 0)));
}

CpuSystemMemory cpu_system_memory_measure(const char *root) {
  g_autofree char *machine = read_file(root, "proc/meminfo");
  guint64 physical = number_after(machine, "MemTotal:", KIB,
                                  (guint64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  CpuSystemMemory memory = {.total = physical,
                            .available = number_after(machine, "MemAvailable:", KIB, physical),
                            .mappable = UNLIMITED};
  apply_groups(&memory, root, physical);
  apply_limit(&memory, root, RLIMIT_AS, "VmSize:");
  apply_limit(&memory, root, RLIMIT_DATA, "VmData:");
  return memory;
}

gboolean cpu_address_space_is_limited(void) { return limit_of(RLIMIT_AS) != RLIM_INFINITY; }
