// This process's place among the ranks that a launcher, such as mpirun, has started on this
// machine.
#pragma once
#include <glib.h>

typedef struct {
  int rank; // -1 where no launcher started the process.
  int count;
} LocalRanks;

LocalRanks ranks_local(void);
// How many processors this process can keep busy without taking them from another rank.
guint ranks_processors(void);
