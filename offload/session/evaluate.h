// Evaluates cells. The outcome becomes part of the result of the call in progress.
#pragma once
#include "offload/session/session.h"

// line is the number of the text's first line in its source.
void evaluate_cell(Session *session, const Source *source, const char *text, guint line);

// The rest is for the files of this folder.

// Evaluates code that calls __tandem_found, and returns the argument of that call, or NULL.
void *evaluate_address(Session *session, const Source *source, const char *code, guint line);
