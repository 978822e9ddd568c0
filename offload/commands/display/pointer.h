// When a cell's value is a pointer, a vector or a device variable, reads its contents from the
// device and says where they are.
#pragma once
#include "offload/session/session.h"

// Defines the functions that show.h calls for this.
void pointer_bind(Session *session);
