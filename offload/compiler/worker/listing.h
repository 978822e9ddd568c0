// The live definitions, in an order in which they compile as one file.
#pragma once
#include "offload/compiler/worker/definitions.h"

// Returns the reply to MESSAGE_LIST, which is floating.
GVariant *listing_new(Bridge *bridge, Definitions *definitions);
