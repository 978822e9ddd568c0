// atomicAdd and the other atomic functions, each also with _block and _system scope. They call the
// operations in Clang's headers, whose names include the type: __iAtomicAdd, __ullAtomicMax.
#pragma once

#define __TANDEM_ATOMIC(Operation, scope, T, prefix)                                               \
  __TANDEM_DEVICE T atomic##Operation##scope(T *__p, T __value) {                                  \
    return __##prefix##Atomic##Operation##scope(__p, __value);                                     \
  }
#define __TANDEM_CAS(scope, T, prefix)                                                             \
  __TANDEM_DEVICE T atomicCAS##scope(T *__p, T __expected, T __value) {                            \
    return __##prefix##AtomicCAS##scope(__p, __expected, __value);                                 \
  }
#define __TANDEM_ORDER_ATOMICS(scope, T, prefix)                                                   \
  __TANDEM_ATOMIC(Min, scope, T, prefix) __TANDEM_ATOMIC(Max, scope, T, prefix)
#define __TANDEM_BIT_ATOMICS(scope, T, prefix)                                                     \
  __TANDEM_ATOMIC(And, scope, T, prefix)                                                           \
  __TANDEM_ATOMIC(Or, scope, T, prefix) __TANDEM_ATOMIC(Xor, scope, T, prefix)
#define __TANDEM_INTEGER_ATOMICS(scope, T, prefix)                                                 \
  __TANDEM_ATOMIC(Add, scope, T, prefix)                                                           \
  __TANDEM_ATOMIC(Exch, scope, T, prefix)                                                          \
  __TANDEM_ORDER_ATOMICS(scope, T, prefix)                                                         \
  __TANDEM_BIT_ATOMICS(scope, T, prefix)                                                           \
  __TANDEM_CAS(scope, T, prefix)
#define __TANDEM_ATOMICS(scope)                                                                    \
  __TANDEM_INTEGER_ATOMICS(scope, int, i)                                                          \
  __TANDEM_INTEGER_ATOMICS(scope, unsigned, u)                                                     \
  __TANDEM_INTEGER_ATOMICS(scope, unsigned long long, ull)                                         \
  __TANDEM_ORDER_ATOMICS(scope, long long, ill)                                                    \
  __TANDEM_BIT_ATOMICS(scope, long long, ll)                                                       \
  __TANDEM_CAS(scope, unsigned short, us)                                                          \
  __TANDEM_ATOMIC(Inc, scope, unsigned, u)                                                         \
  __TANDEM_ATOMIC(Dec, scope, unsigned, u)                                                         \
  __TANDEM_ATOMIC(Add, scope, float, f)                                                            \
  __TANDEM_ATOMIC(Exch, scope, float, f)                                                           \
  __TANDEM_ATOMIC(Add, scope, double, d)                                                           \
  __TANDEM_DEVICE unsigned atomicSub##scope(unsigned *__p, unsigned __value) {                     \
    return atomicAdd##scope(__p, -__value);                                                        \
  }                                                                                                \
  __TANDEM_DEVICE int atomicSub##scope(int *__p, int __value) {                                    \
    return atomicAdd##scope(__p, (int)-(unsigned)__value);                                         \
  }

__TANDEM_ATOMICS()
__TANDEM_ATOMICS(_block)
__TANDEM_ATOMICS(_system)

#undef __TANDEM_ATOMIC
#undef __TANDEM_CAS
#undef __TANDEM_ORDER_ATOMICS
#undef __TANDEM_BIT_ATOMICS
#undef __TANDEM_INTEGER_ATOMICS
#undef __TANDEM_ATOMICS
