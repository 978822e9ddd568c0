#include "device/libraries/libraries.h"

#include "device/libraries/blas.h"

static const RuntimeLibrary cublas = {
    .entries =
        (const RuntimeEntry *const[]){blas_entries, blas_matrix_entries, blas_vector_entries, NULL},
    .open = blas_open,
    .close = blas_close,
};

void libraries_register(Runtime *runtime) { runtime_add_library(runtime, &cublas); }
