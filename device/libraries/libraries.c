#include "device/libraries/libraries.h"

void libraries_register(G_GNUC_UNUSED Runtime *runtime) {}
