// Builds an object file like the ones that nvcc makes. It has the host code, the device code's
// fatbin, and a constructor that registers the fatbin with libcudart and then initialises the
// variables.
#pragma once
#include "offload/commands/code/object_parts.h"

GBytes *object_build(const ObjectParts *parts, GError **error);
