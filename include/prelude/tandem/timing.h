// What the code that %time, %timeit and %sweep write around a statement calls.
#pragma once

// Ends a run of loops, and starts the next. Gives its length, or 0 when there have been enough.
extern "C" long __tandem_next_run(int cuda_error);

namespace __tandem {
// `EXPRESSION, keep()` has to work out the expression's value, if it has one.
struct keep {};
template <class T> void operator,(const T &value, keep) {
  asm volatile("" : : "r"(__builtin_addressof(value)) : "memory");
}
// Nothing read from memory before this can stand in for a read after it.
inline void forget_memory() { asm volatile("" : : : "memory"); }
} // namespace __tandem
