// Evaluates the cells of a source file or a notebook, and combines their outcomes into one result.
#pragma once
#include "offload/session/session.h"

// flags are TandemFlags.
void files_evaluate(Session *session, const char *path, unsigned flags);
