// Declares the common functions of the OpenMP library, because many programs include this header.
// As with nvcc when OpenMP is not enabled, pragmas are ignored, and calling these functions
// requires the library to be loaded.
#pragma once

extern "C" {
double omp_get_wtime(void) noexcept;
double omp_get_wtick(void) noexcept;
int omp_get_num_procs(void) noexcept;
int omp_get_max_threads(void) noexcept;
int omp_get_num_threads(void) noexcept;
int omp_get_thread_num(void) noexcept;
int omp_in_parallel(void) noexcept;
void omp_set_num_threads(int count) noexcept;
}
