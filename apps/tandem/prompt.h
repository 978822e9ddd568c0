// Reads cells from standard input and evaluates them. At a terminal, the editor supplies whole
// cells. Otherwise lines are collected until they form a cell.
#pragma once
#include "apps/tandem/session.h"

// Returns when the input ends or the session is over.
void prompt_run(Session *session);
