// This process's rank among the processes that an MPI launcher, such as mpirun, has started on this
// machine.
#pragma once
#include <glib.h>

typedef struct {
  int rank; // -1 if no launcher started the process.
  int count;
} LocalRanks;

LocalRanks ranks_local(void);
// How many processors this process can keep busy without taking them from another rank.
guint ranks_processors(void);
