// Extends a session's options for -lmpi, with the folders in which MPI's own compiler wrapper
// looks for mpi.h and the library.
#pragma once
#include "offload/session/options.h"

// A copy of the options, with those folders if they link MPI. The caller frees it with
// options_free.
TandemOptions *mpi_extend_options(const TandemOptions *options);
