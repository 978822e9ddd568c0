// Lists the live definitions. It merges the lists of the two compilers, which differ only where
// __CUDA_ARCH__ decides whether something is declared.
#pragma once
#include "offload/session/session.h"

// The caller frees these. On failure they return NULL, with no error if the failure is fatal and
// has been reported.

// One line for each definition.
char *listing_summaries(Session *session, GError **error);
// The definitions as one source file.
char *listing_source(Session *session, GError **error);
