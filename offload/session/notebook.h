// Jupyter notebooks, and the cells of those that were written for nvcc4jupyter.
#pragma once
#include "offload/session/interpreter.h"

// notebook.c
gboolean notebook_is_path(const char *path);
// Returns the code cells, as an array of FileCell.
GArray *notebook_read(const char *path, GError **error);

// notebook_magic.c
// Whether the cell starts with %%cuda.
gboolean notebook_is_cuda_cell(const char *text);
// If the cell is nvcc4jupyter's, or only sets that up, deals with it and returns TRUE.
gboolean notebook_take_cell(TandemInterpreter *self, const Source *source, const char *text,
                            guint line);

// notebook_nvcc.c: changes options made by options_copy as nvcc's would. Those that mean nothing
// here, and might matter, are added to `ignored`.
void notebook_apply_nvcc_options(TandemOptions *options, const char *words, GString *ignored);
