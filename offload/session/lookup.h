// Finds and sets the addresses of host names, for an embedding program.
#pragma once
#include "offload/session/session.h"

// The address of a function or variable, by source name or linker name. A failure is reported, and
// gives NULL.
void *lookup_address(Session *session, const char *name);
// Makes a linker name mean this address from now on, even after %reset.
void lookup_map(Session *session, const char *linker_name, void *address);
