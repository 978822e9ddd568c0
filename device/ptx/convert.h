// The part of cvt's definition that passes outside this folder also need.
#pragma once
#include "base/ir/emit.h"

// Converts a float or a double to an integer type as cvt.rzi does: it rounds towards zero and
// saturates. NaN gives 0, unless either type has 64 bits, in which case only the top bit is set.
LLVMValueRef ptx_real_to_integer(Emitter *ir, LLVMValueRef real, LLVMTypeRef type,
                                 gboolean is_signed);
