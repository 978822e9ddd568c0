// MPI launchers put the local rank in the environment, so the rank is known before the program
// calls MPI_Init.
#include "device/target/ranks.h"

#include <sched.h>
#include <unistd.h>

// Reads only the first number, since Slurm lists a count for every machine, as in "4(x2),3".
static int read_number(const char *variable) {
  const char *text = g_getenv(variable);
  if (!text || !g_ascii_isdigit(*text))
    return -1;
  guint64 number = g_ascii_strtoull(text, NULL, 10);
  return number <= G_MAXUINT16 ? (int)number : -1;
}

LocalRanks ranks_local(void) {
  // Slurm is last, since mpirun may run inside one of its steps.
  static const struct {
    const char *rank, *count;
  } launchers[] = {{"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
                   {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
                   {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}};
  for (gsize i = 0; i < G_N_ELEMENTS(launchers); i++) {
    LocalRanks ranks = {.rank = read_number(launchers[i].rank),
                        .count = read_number(launchers[i].count)};
    if (ranks.rank >= 0 && ranks.count > 0)
      return ranks;
  }
  return (LocalRanks){.rank = -1, .count = 1};
}

static guint count_allowed(pid_t process) {
  cpu_set_t allowed;
  return sched_getaffinity(process, sizeof allowed, &allowed) == 0 ? (guint)CPU_COUNT(&allowed)
                                                                   : g_get_num_processors();
}

// A rank may be bound to a core of its own, to a socket that it shares, or to nothing. In each case
// the ranks together have the processors that their launcher, the parent process, is allowed.
guint ranks_processors(void) {
  guint own = count_allowed(0), ranks = ranks_local().count;
  guint share = ranks > 1 ? MAX(own, count_allowed(getppid())) / ranks : own;
  return CLAMP(share, 1, own);
}
