// Switching stacks on x86-64. The C library's contexts would make a system call for each switch,
// and its longjmp objects to leaving a fiber's stack in fortified or sanitized builds.
#pragma once
#include <stddef.h>

// Each saves the caller's state on its own stack, and that stack's pointer in *saved.
void cpu_fiber_resume(void **saved, void *stack_pointer);
// top is aligned to 16. The function must not return.
void cpu_fiber_start(void **saved, void *top, void (*function)(void *), void *argument);
// Calls the function on this stack. Returns when it does, or when *saved is resumed.
void cpu_fiber_call(void **saved, void (*function)(void *), void *argument);

// Tells AddressSanitizer that the frames on this stack were abandoned without returning.
void cpu_fiber_forget_frames(void *stack, size_t size);
