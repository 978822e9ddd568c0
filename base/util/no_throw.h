// Stops C++ exceptions from unwinding through the interpreter. LLVM throws only when `new` runs out
// of memory, and neither LLVM nor C code cleans up during unwinding. A cell that caught such an
// exception would continue with the interpreter's locks still held.
#pragma once

// Has the effect of `noexcept` on the enclosing function: an exception that reaches it calls
// std::terminate before any handler or destructor in its callers has run.
#define NO_THROW                                                                                   \
  __asm__ volatile(".hidden no_throw_personality\n.cfi_personality 0x1b, no_throw_personality")
