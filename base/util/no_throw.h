// LLVM throws only when `new` finds no memory, and neither it nor C code undoes anything on the way
// out. A cell that caught such an exception would go on with the interpreter's locks held.
#pragma once

// As `noexcept`, for the enclosing function: an exception that reaches it calls std::terminate,
// before any handler or destructor further out has run.
#define NO_THROW                                                                                   \
  __asm__ volatile(".hidden no_throw_personality\n.cfi_personality 0x1b, no_throw_personality")
