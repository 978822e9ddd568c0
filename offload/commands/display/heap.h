// Finds the extent of a block that malloc or new returned. Recording every allocation would slow
// all host code, so this reads glibc's chunk headers, and gives up on memory that does not look
// like them.
#pragma once
#include "offload/commands/display/region.h"

// Sets the region's start and size, if its address is in such a block.
void heap_find(Region *region);
