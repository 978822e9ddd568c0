// Support for the code that %time, %timeit and %sweep generate around a statement.
#pragma once

// Ends one timed run and starts the next. Returns the number of loop iterations in the next run, or
// 0 when timing is finished.
extern "C" long __tandem_next_run(int cuda_error);

namespace __tandem {
// `EXPRESSION, keep()` forces the expression's value, if it has one, to be computed.
struct keep {};
template <class T> void operator,(const T &value, keep) {
  asm volatile("" : : "r"(__builtin_addressof(value)) : "memory");
}
// A compiler barrier: values loaded from memory before it must be loaded again after it.
inline void forget_memory() { asm volatile("" : : : "memory"); }
} // namespace __tandem
