// The libdevice functions that are just a PTX instruction. The CPU device lowers a call to one of
// them as if it were that instruction (intrinsics.c), and the built-in libdevice for GPUs defines
// it as inline PTX (device/codegen/libdevice/instruction_bindings.c). So the operation's meaning is
// written only once, in the instruction's lowering.
//
// Each row is X(name without "__nv_", number of parameters, result, parameter, text). The result
// and the parameters are given by their asm constraint letters.
#pragma once

// clang-format off
#define PTX_FUNCTIONS(X)                                                                           \
  X(mulhi, 2, r, r, "mul.hi.s32 %0, %1, %2;")                                                      \
  X(umulhi, 2, r, r, "mul.hi.u32 %0, %1, %2;")                                                     \
  X(mul64hi, 2, l, l, "mul.hi.s64 %0, %1, %2;")                                                    \
  X(umul64hi, 2, l, l, "mul.hi.u64 %0, %1, %2;")                                                   \
  X(mul24, 2, r, r, "mul24.lo.s32 %0, %1, %2;")                                                    \
  X(umul24, 2, r, r, "mul24.lo.u32 %0, %1, %2;")                                                   \
  X(sad, 3, r, r, "sad.s32 %0, %1, %2, %3;")                                                       \
  X(usad, 3, r, r, "sad.u32 %0, %1, %2, %3;")                                                      \
  X(byte_perm, 3, r, r, "{ .reg .b32 s; and.b32 s, %3, 0x7777; prmt.b32 %0, %1, %2, s; }")         \
  X(saturatef, 1, f, f, "cvt.sat.f32.f32 %0, %1;")                                                 \
  X(llrintf, 1, l, f, "cvt.rni.s64.f32 %0, %1;")                                                   \
  X(llrint, 1, l, d, "cvt.rni.s64.f64 %0, %1;")                                                    \
  PTX_TO_INTEGER(X, float2int, r, f, ".s32.f32")                                                   \
  PTX_TO_INTEGER(X, float2uint, r, f, ".u32.f32")                                                  \
  PTX_TO_INTEGER(X, float2ll, l, f, ".s64.f32")                                                    \
  PTX_TO_INTEGER(X, float2ull, l, f, ".u64.f32")                                                   \
  PTX_TO_INTEGER(X, double2int, r, d, ".s32.f64")                                                  \
  PTX_TO_INTEGER(X, double2uint, r, d, ".u32.f64")                                                 \
  PTX_TO_INTEGER(X, double2ll, l, d, ".s64.f64")                                                   \
  PTX_TO_INTEGER(X, double2ull, l, d, ".u64.f64")                                                  \
  PTX_DIRECTED(X, int2float, f, r, ".f32.s32")                                                     \
  PTX_DIRECTED(X, uint2float, f, r, ".f32.u32")                                                    \
  PTX_DIRECTED(X, ll2float, f, l, ".f32.s64")                                                      \
  PTX_DIRECTED(X, ull2float, f, l, ".f32.u64")                                                     \
  PTX_DIRECTED(X, double2float, f, d, ".f32.f64")

// The conversions with a directed rounding. `rest` is the text that follows the rounding mode.
#define PTX_DIRECTED(X, name, to, from, rest)                                                      \
  X(name##_rz, 1, to, from, "cvt.rz" rest " %0, %1;")                                              \
  X(name##_rd, 1, to, from, "cvt.rm" rest " %0, %1;")                                              \
  X(name##_ru, 1, to, from, "cvt.rp" rest " %0, %1;")
#define PTX_TO_INTEGER(X, name, to, from, types)                                                   \
  X(name##_rn, 1, to, from, "cvt.rni" types " %0, %1;")                                            \
  PTX_DIRECTED(X, name, to, from, "i" types)
// clang-format on
