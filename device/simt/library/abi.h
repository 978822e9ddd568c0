// The helpers: native functions that kernels call for what is too large, too rare or too close to
// the system to be inlined. The device library and the helpers themselves both include this header,
// so each is declared once. `context` is simt.context, and pointers are device addresses.
#pragma once
#include <stdint.h>

typedef enum { CPU_ROUND_NEAREST, CPU_ROUND_ZERO, CPU_ROUND_DOWN, CPU_ROUND_UP } CpuRounding;
typedef enum { CPU_ADD, CPU_MULTIPLY, CPU_DIVIDE, CPU_FMA, CPU_SQRT } CpuOperation;

// The shape of an access to a texture or surface.
enum {
  CPU_IMAGE_AXES = 0x3, // The number of coordinates.
  CPU_IMAGE_LAYERED = 0x4,
  CPU_IMAGE_CUBE = 0x8,
  CPU_IMAGE_INDEXED = 0x10, // The coordinates are integers.
  CPU_IMAGE_GATHER = 0x20,
  CPU_IMAGE_STORE = 0x40,
  CPU_IMAGE_CLAMP = 0x80, // With neither this nor the next, leaving a surface is a fault.
  CPU_IMAGE_ZERO = 0x100,
  CPU_IMAGE_GATHERED_CHANNEL = 0x200, // Times the channel.
};

// Functions of one double that are worked out in extended precision, as X(name, expression of x).
#define CPU_PRECISE_FUNCTIONS(X)                                                                   \
  X(sinh, sinhl(x))                                                                                \
  X(cosh, coshl(x))                                                                                \
  X(asinh, asinhl(x))                                                                              \
  X(acosh, acoshl(x))                                                                              \
  X(log1p, log1pl(x))                                                                              \
  X(erfc, erfcl(x))                                                                                \
  X(logb, logbl(x))                                                                                \
  X(rcbrt, 1 / cbrtl(x))                                                                           \
  X(tgamma, tgammal(x))                                                                            \
  X(lgamma, lgammal_r(x, &(int){0}))                                                               \
  X(j0, j0l(x))                                                                                    \
  X(j1, j1l(x))                                                                                    \
  X(y0, y0l(x))                                                                                    \
  X(y1, y1l(x))                                                                                    \
  X(cyl_bessel_i0, bessel_i(0, x))                                                                 \
  X(cyl_bessel_i1, bessel_i(1, x))                                                                 \
  X(erfcx, scaled_erfc(x))                                                                         \
  X(erfinv, inverse_erf(x))                                                                        \
  X(erfcinv, inverse_erfc(x))                                                                      \
  X(normcdf, erfcl(-x *M_SQRT1_2l) / 2)                                                            \
  X(normcdfinv, 0 - M_SQRT2l * inverse_erfc(2 * x))

// X(attribute, result, name, parameters).
// clang-format off
#define CPU_HELPERS(X)                                                                             \
  X(nothrow, int, cpu_printf, (uint64_t context, const char *format, const void *arguments))       \
  X(cold, void, cpu_assert, (uint64_t context, const char *condition, const char *file,            \
                             unsigned line, const char *function, unsigned block_x,                \
                             unsigned block_y, unsigned block_z, unsigned thread_x,                \
                             unsigned thread_y, unsigned thread_z))                                \
  X(cold, void, cpu_trap, (uint64_t context))                                                      \
  X(nothrow, void *, cpu_malloc, (uint64_t context, uint64_t size))                                \
  X(nothrow, void, cpu_free, (uint64_t context, void *pointer))                                    \
  X(nothrow, uint64_t, cpu_clock, (void)) /* In nanoseconds, so the device runs at 1 GHz. */       \
  X(const, uint64_t, cpu_grid_workspace, (uint64_t context))                                       \
  X(const, uint64_t, cpu_grid_number, (uint64_t context))                                          \
  X(const, unsigned, cpu_multiprocessors, (uint64_t context))                                      \
  X(pure, uint32_t, cpu_texture_fetch, (uint64_t context, uint64_t texture, unsigned shape,        \
                                        unsigned index, int layer, double x, double y, double z))  \
  X(nothrow, void *, cpu_surface_locate, (uint64_t context, uint64_t surface, unsigned shape,      \
                                          unsigned size, int layer, int x, int y, int z))          \
  X(const, float, cpu_round_float, (CpuOperation operation, CpuRounding rounding, float a,         \
                                    float b, float c))                                             \
  X(const, double, cpu_round_double, (CpuOperation operation, CpuRounding rounding, double a,      \
                                      double b, double c))                                         \
  X(const, float, cpu_narrow, (CpuRounding rounding, double high, double low))                     \
  X(const, double, cpu_fmod, (double x, double y))                                                 \
  X(const, double, cpu_remainder, (double x, double y))                                            \
  X(const, int, cpu_quotient_bits, (double x, double y))                                           \
  X(const, double, cpu_ldexp, (double x, int exponent))                                            \
  X(const, int, cpu_exponent, (double x)) /* As frexp gives it. */                                 \
  X(const, double, cpu_jn, (int order, double x))                                                  \
  X(const, double, cpu_yn, (int order, double x))                                                  \
  X(pure, double, cpu_norm, (int count, const double *values, int is_reciprocal))
// clang-format on

#define X(attribute, result, name, parameters) __attribute__((attribute)) result name parameters;
CPU_HELPERS(X)
#undef X
#define X(name, expression) __attribute__((const)) double cpu_##name(double value);
CPU_PRECISE_FUNCTIONS(X)
#undef X
