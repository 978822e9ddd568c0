// Conversions that memory pools share with the allocation nodes of graphs. The runtime API names a
// device by the ordinal that cells know, and the Driver API by a CUdevice.
#pragma once
#include "device/runtime/call.h"

// Checks a location, and converts it in place.
cudaError_t runtime_convert_location(CUmemLocation *location);
// Gives a converted copy of a list of access descriptors. The caller frees it, also after an error.
cudaError_t runtime_convert_access(const CUmemAccessDesc *access, size_t count,
                                   CUmemAccessDesc **converted);
