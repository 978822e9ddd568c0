// Arithmetic, comparison and math for a 16-bit floating-point type and its pair. Included once for
// each format, after narrow_types.h, which describes the macros that it expects. It undefines them.

// Arithmetic

__TANDEM_DEVICE __H2 __hfma2(__H2 __a, __H2 __b, __H2 __c) {
  return __builtin_bit_cast(__H2, __H_FORMAT::fma2(__builtin_bit_cast(unsigned, __a),
                                                   __builtin_bit_cast(unsigned, __b),
                                                   __builtin_bit_cast(unsigned, __c)));
}
__TANDEM_DEVICE __H __hfma(__H __a, __H __b, __H __c) {
  return __hfma2(__H2(__a, __a), __H2(__b, __b), __H2(__c, __c)).x;
}

namespace __tandem {
__TANDEM_BOTH __H saturate(__H __a) { return (float)__a > 1 ? 1 : (float)__a > 0 ? (float)__a : 0; }
__TANDEM_BOTH __H rectify(__H __a) { return (float)__a <= 0 ? 0 : (float)__a; }
__TANDEM_BOTH __H2 saturate(__H2 __a) { return {saturate(__a.x), saturate(__a.y)}; }
__TANDEM_BOTH __H2 rectify(__H2 __a) { return {rectify(__a.x), rectify(__a.y)}; }
} // namespace __tandem

#define __TANDEM_UNARY(side, name, pair, result)                                                   \
  side __H name(__H __a) {                                                                         \
    float __x = __a;                                                                               \
    return result;                                                                                 \
  }                                                                                                \
  side __H2 pair(__H2 __a) { return {name(__a.x), name(__a.y)}; }
#define __TANDEM_BINARY(name, pair, result)                                                        \
  __TANDEM_BOTH __H name(__H __a, __H __b) {                                                       \
    float __x = __a, __y = __b;                                                                    \
    return result;                                                                                 \
  }                                                                                                \
  __TANDEM_BOTH __H2 pair(__H2 __a, __H2 __b) { return {name(__a.x, __b.x), name(__a.y, __b.y)}; }
#define __TANDEM_ROUNDED(name, op)                                                                 \
  __TANDEM_BINARY(name, name##2, __x op __y)                                                       \
  __TANDEM_BINARY(name##_rn, name##2_rn, ({ _Pragma("clang fp contract(off)") __x op __y; }))      \
  __TANDEM_BINARY(name##_sat, name##2_sat, __tandem::saturate(__H(__x op __y)))
// Negative zero counts as less than positive zero.
#define __TANDEM_EXTREME(name, op)                                                                 \
  __TANDEM_BINARY(                                                                                 \
      name, name##2,                                                                               \
      __y != __y || __x op __y || (__x == __y && __builtin_copysignf(1, __x) op 0) ? __x : __y)    \
  __TANDEM_BINARY(name##_nan, name##2_nan,                                                         \
                  __x != __x || __y != __y ? __H(__x + __y) : name(__a, __b))
__TANDEM_ROUNDED(__hadd, +)
__TANDEM_ROUNDED(__hsub, -)
__TANDEM_ROUNDED(__hmul, *)
__TANDEM_BINARY(__hdiv, __h2div, __x / __y)
__TANDEM_EXTREME(__hmin, <)
__TANDEM_EXTREME(__hmax, >)
__TANDEM_UNARY(__TANDEM_BOTH, __hneg, __hneg2, -__x)
__TANDEM_UNARY(__TANDEM_BOTH, __habs, __habs2, __builtin_fabsf(__x))

#define __TANDEM_CLAMPED_FMA(T, name)                                                              \
  __TANDEM_DEVICE T name##_sat(T __a, T __b, T __c) {                                              \
    return __tandem::saturate(name(__a, __b, __c));                                                \
  }                                                                                                \
  __TANDEM_DEVICE T name##_relu(T __a, T __b, T __c) {                                             \
    return __tandem::rectify(name(__a, __b, __c));                                                 \
  }
__TANDEM_CLAMPED_FMA(__H, __hfma)
__TANDEM_CLAMPED_FMA(__H2, __hfma2)

// Multiplies and adds, treating each pair as a complex number.
__TANDEM_DEVICE __H2 __hcmadd(__H2 __a, __H2 __b, __H2 __c) {
  return {__hfma(__hneg(__a.y), __b.y, __hfma(__a.x, __b.x, __c.x)),
          __hfma(__a.y, __b.x, __hfma(__a.x, __b.y, __c.y))};
}

// Comparison

#define __TANDEM_COMPARE(name, result)                                                             \
  __TANDEM_BOTH bool __h##name(__H __a, __H __b) {                                                 \
    float __x = __a, __y = __b;                                                                    \
    return result;                                                                                 \
  }                                                                                                \
  __TANDEM_BOTH bool __hb##name##2(__H2 __a, __H2 __b) {                                           \
    return __h##name(__a.x, __b.x) && __h##name(__a.y, __b.y);                                     \
  }                                                                                                \
  __TANDEM_BOTH __H2 __h##name##2(__H2 __a, __H2 __b) {                                            \
    return {(float)__h##name(__a.x, __b.x), (float)__h##name(__a.y, __b.y)};                       \
  }                                                                                                \
  __TANDEM_BOTH unsigned __h##name##2_mask(__H2 __a, __H2 __b) {                                   \
    return (__h##name(__a.x, __b.x) ? 0xffff : 0) | (__h##name(__a.y, __b.y) ? 0xffff0000 : 0);    \
  }
#define __TANDEM_ORDER(name, result)                                                               \
  __TANDEM_COMPARE(name, result) __TANDEM_COMPARE(name##u, __x != __x || __y != __y || (result))
__TANDEM_ORDER(eq, __x == __y)
__TANDEM_ORDER(ne, __x<__y || __x> __y)
__TANDEM_ORDER(lt, __x < __y)
__TANDEM_ORDER(le, __x <= __y)
__TANDEM_ORDER(gt, __x > __y)
__TANDEM_ORDER(ge, __x >= __y)

__TANDEM_BOTH bool __hisnan(__H __a) { return __hneu(__a, __a); }
__TANDEM_BOTH __H2 __hisnan2(__H2 __a) { return __hneu2(__a, __a); }
__TANDEM_BOTH int __hisinf(__H __a) { return __builtin_isinf_sign((float)__a); }

// Math

#define __TANDEM_MATH(name, result) __TANDEM_UNARY(__TANDEM_DEVICE, h##name, h2##name, result)
__TANDEM_MATH(ceil, ceilf(__x))
__TANDEM_MATH(floor, floorf(__x))
__TANDEM_MATH(rint, rintf(__x))
__TANDEM_MATH(trunc, truncf(__x))
__TANDEM_MATH(rcp, 1 / __x)
__TANDEM_MATH(sqrt, sqrtf(__x))

// The device library implements these functions on the raw bits.
#define __TANDEM_ELEMENTARY(name)                                                                  \
  extern "C" __device__ unsigned short __H_NAME(__nv_, _##name)(unsigned short);                   \
  __TANDEM_DEVICE __H h##name(__H __a) {                                                           \
    return __H_RAW{__H_NAME(__nv_, _##name)(__builtin_bit_cast(unsigned short, __a))};             \
  }                                                                                                \
  __TANDEM_DEVICE __H2 h2##name(__H2 __a) { return {h##name(__a.x), h##name(__a.y)}; }
__TANDEM_ELEMENTARY(rsqrt)
__TANDEM_ELEMENTARY(exp)
__TANDEM_ELEMENTARY(exp2)
__TANDEM_ELEMENTARY(exp10)
__TANDEM_ELEMENTARY(log)
__TANDEM_ELEMENTARY(log2)
__TANDEM_ELEMENTARY(log10)
__TANDEM_ELEMENTARY(sin)
__TANDEM_ELEMENTARY(cos)
__TANDEM_ELEMENTARY(tanh)
__TANDEM_MATH(tanh_approx, tanhf(__x))

// Operators and atomics

#define __TANDEM_OPERATOR(T, op, function)                                                         \
  __TANDEM_BOTH T operator op(const T &__a, const T &__b) { return function(__a, __b); }           \
  __TANDEM_BOTH T &operator op## = (T & __a, const T &__b) { return __a = function(__a, __b); }
#define __TANDEM_STEP(T, op, function, one)                                                        \
  __TANDEM_BOTH T &operator op(T &__a) { return __a = function(__a, one); }                        \
  __TANDEM_BOTH T operator op(T &__a, int) {                                                       \
    T __before = __a;                                                                              \
    op __a;                                                                                        \
    return __before;                                                                               \
  }
#define __TANDEM_RELATION(T, op, function)                                                         \
  __TANDEM_BOTH bool operator op(const T &__a, const T &__b) { return function(__a, __b); }
#define __TANDEM_OPERATORS(T, all, two, one)                                                       \
  __TANDEM_OPERATOR(T, +, __hadd##two)                                                             \
  __TANDEM_OPERATOR(T, -, __hsub##two)                                                             \
  __TANDEM_OPERATOR(T, *, __hmul##two)                                                             \
  __TANDEM_OPERATOR(T, /, __h##two##div)                                                           \
  __TANDEM_STEP(T, ++, __hadd##two, one)                                                           \
  __TANDEM_STEP(T, --, __hsub##two, one)                                                           \
  __TANDEM_RELATION(T, ==, all##eq##two)                                                           \
  __TANDEM_RELATION(T, !=, all##neu##two)                                                          \
  __TANDEM_RELATION(T, <, all##lt##two)                                                            \
  __TANDEM_RELATION(T, <=, all##le##two)                                                           \
  __TANDEM_RELATION(T, >, all##gt##two)                                                            \
  __TANDEM_RELATION(T, >=, all##ge##two)                                                           \
  __TANDEM_BOTH T operator+(const T &__a) { return __a; }                                          \
  __TANDEM_BOTH T operator-(const T &__a) { return __hneg##two(__a); }
// An architecture without the instruction uses a compare-and-swap loop.
#if __H_HAS_ATOMIC_ADD
#define __TANDEM_ATOMIC_ADD(T, Bits, add, lanes, constraint)                                       \
  __TANDEM_DEVICE T atomicAdd(T *__p, T __value) {                                                 \
    Bits __bits = __builtin_bit_cast(Bits, __value);                                               \
    asm volatile("atom.add.noftz." __H_PTX lanes " %0, [%1], %0;"                                  \
                 : constraint(__bits)                                                              \
                 : "l"(__p)                                                                        \
                 : "memory");                                                                      \
    return __builtin_bit_cast(T, __bits);                                                          \
  }
#else
#define __TANDEM_ATOMIC_ADD(T, Bits, add, lanes, constraint)                                       \
  __TANDEM_DEVICE T atomicAdd(T *__p, T __value) {                                                 \
    for (Bits __seen = *(volatile Bits *)__p;;) {                                                  \
      T __before = __builtin_bit_cast(T, __seen);                                                  \
      Bits __found =                                                                               \
          atomicCAS((Bits *)__p, __seen, __builtin_bit_cast(Bits, add(__before, __value)));        \
      if (__found == __seen)                                                                       \
        return __before;                                                                           \
      __seen = __found;                                                                            \
    }                                                                                              \
  }
#endif
#if __H_HAS_OPERATORS
__TANDEM_OPERATORS(__H, __h, , __H(1.0f))
#endif
#if __H2_HAS_OPERATORS
__TANDEM_OPERATORS(__H2, __hb, 2, __H2(1.0f, 1.0f))
#endif
__TANDEM_ATOMIC_ADD(__H, unsigned short, __hadd, "", "+h")
__TANDEM_ATOMIC_ADD(__H2, unsigned, __hadd2, "x2", "+r")

#undef __TANDEM_UNARY
#undef __TANDEM_BINARY
#undef __TANDEM_ROUNDED
#undef __TANDEM_EXTREME
#undef __TANDEM_CLAMPED_FMA
#undef __TANDEM_COMPARE
#undef __TANDEM_ORDER
#undef __TANDEM_MATH
#undef __TANDEM_ELEMENTARY
#undef __TANDEM_OPERATOR
#undef __TANDEM_STEP
#undef __TANDEM_RELATION
#undef __TANDEM_OPERATORS
#undef __TANDEM_ATOMIC_ADD
#undef __H
#undef __H2
#undef __H_RAW
#undef __H2_RAW
#undef __H_FORMAT
#undef __H_NAME
#undef __H_PTX
#undef __H_HAS_ATOMIC_ADD
#undef __H_HAS_OPERATORS
#undef __H2_HAS_OPERATORS
