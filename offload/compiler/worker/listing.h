// The live definitions, in an order in which they compile as one file.
#pragma once
#include "offload/compiler/worker/definitions.h"

// Returns a floating MESSAGE_LISTING.
GVariant *listing_new(Bridge *bridge, Definitions *definitions);
