// PTX's special registers. Most are intrinsics of the same name; a few follow from those.
#include "device/ptx/lowering.h"

#include <string.h>

// The toolkit's cooperative groups keep the barriers of large tiles in this part of a block's
// shared memory, which a GPU's driver sets aside.
enum { RESERVED_SHARED_BYTES = 1024 };

static LLVMValueRef read_intrinsic(Ptx *ptx, const char *name) {
  g_autofree char *intrinsic = g_strconcat("nvvm.read.ptx.sreg.", name, NULL);
  return ptx_intrinsic(ptx, intrinsic, NULL, 0);
}

static LLVMValueRef reserved_shared_address(Ptx *ptx) {
  static const char name[] = "ptx.reserved_shared";
  LLVMValueRef variable = LLVMGetNamedGlobal(ptx->module, name);
  if (!variable) {
    LLVMTypeRef type = LLVMArrayType2(ptx_integer_type(ptx, 8), RESERVED_SHARED_BYTES);
    variable = LLVMAddGlobalInAddressSpace(ptx->module, type, name, IR_SPACE_SHARED);
    LLVMSetInitializer(variable, LLVMGetUndef(type));
    LLVMSetLinkage(variable, LLVMInternalLinkage);
    LLVMSetAlignment(variable, 16);
  }
  return ptx_to_bits(ptx, variable);
}

static LLVMValueRef lane_mask(Ptx *ptx, const char *relation) {
  LLVMValueRef own = ptx_op(ptx, LLVMShl, ptx_constant(ptx, 32, 1), read_intrinsic(ptx, "laneid"));
  LLVMValueRef below = ptx_op_n(ptx, LLVMSub, own, 1), up_to = ptx_op(ptx, LLVMOr, below, own);
  if (g_str_equal(relation, "eq"))
    return own;
  if (g_str_equal(relation, "lt"))
    return below;
  if (g_str_equal(relation, "le"))
    return up_to;
  if (g_str_equal(relation, "ge"))
    return ptx_op_n(ptx, LLVMXor, below, -1);
  return g_str_equal(relation, "gt") ? ptx_op_n(ptx, LLVMXor, up_to, -1) : NULL;
}

LLVMValueRef ptx_special_register(Ptx *ptx, const char *name) {
  static const char *const intrinsics[] = {"tid.x",
                                           "tid.y",
                                           "tid.z",
                                           "ntid.x",
                                           "ntid.y",
                                           "ntid.z",
                                           "ctaid.x",
                                           "ctaid.y",
                                           "ctaid.z",
                                           "nctaid.x",
                                           "nctaid.y",
                                           "nctaid.z",
                                           "laneid",
                                           "warpid",
                                           "nwarpid",
                                           "smid",
                                           "nsmid",
                                           "gridid",
                                           "clock",
                                           "clock64",
                                           "globaltimer",
                                           "envreg0",
                                           "envreg1",
                                           "envreg2",
                                           "dynamic_smem_size",
                                           "total_smem_size",
                                           NULL};
  if (*name++ != '%')
    return NULL;
  if (g_strv_contains(intrinsics, name))
    return read_intrinsic(ptx, name);
  if (g_str_has_prefix(name, "lanemask_"))
    return lane_mask(ptx, name + strlen("lanemask_"));
  if (g_str_equal(name, "clock_hi"))
    return ptx_field(ptx, read_intrinsic(ptx, "clock64"), 1, 32);
  if (g_str_equal(name, "globaltimer_lo") || g_str_equal(name, "globaltimer_hi"))
    return ptx_field(ptx, read_intrinsic(ptx, "globaltimer"), g_str_has_suffix(name, "hi"), 32);
  return g_str_equal(name, "reserved_smem_offset_1") ? reserved_shared_address(ptx) : NULL;
}
