// The bfloat16 format: __nv_bfloat16 and __nv_bfloat162.
#ifndef __CUDA_BF16_H__ // Programs test for this name.
#define __CUDA_BF16_H__
#include "cuda_fp16.h"

#define __H __nv_bfloat16
#define __H2 __nv_bfloat162
#define __H_RAW __nv_bfloat16_raw
#define __H2_RAW __nv_bfloat162_raw
#define __H_FORMAT __tandem::bfloat16_format
#define __H_NAME(a, b) a##bfloat16##b
#define __H_PTX "bf16"
#define __H_HAS_ATOMIC_ADD (__CUDA_ARCH__ >= 900)
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define __H_HAS_OPERATORS 1
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define __H2_HAS_OPERATORS 1
#endif
#include "tandem/narrow_types.h"

#include "tandem/narrow_arithmetic.h"

__TANDEM_BOTH __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 __a) { return {__a, __a}; }

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#endif
