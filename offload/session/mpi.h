// What -lmpi adds to an interpreter's options: the folders in which MPI's own compiler wrapper
// looks for mpi.h and the library.
#pragma once
#include "offload/session/options.h"

// A copy of the options, with those folders if they link MPI.
TandemOptions *mpi_extend_options(const TandemOptions *options);
