// The checks and waits that all of the runtime API's copies and fills share.
#pragma once
#include "device/runtime/call.h"

// Checks that each side which the copy's kind places on the device is memory that the device knows.
cudaError_t runtime_check_direction(const void *to, const void *from, enum cudaMemcpyKind kind);
// Checks that the kind of a copy to or from a variable places the variable on the device.
cudaError_t runtime_check_symbol_copy(enum cudaMemcpyKind kind, gboolean is_to_symbol);

// Comes before a blocking copy. If another context owns this memory, waits for that context's
// default stream.
cudaError_t runtime_await_owner(const void *pointer);
// Makes a call blocking: takes the result of queueing it in the default stream, and waits for that
// stream if it succeeded.
cudaError_t runtime_wait(cudaError_t queued);
// Like runtime_wait, but does not wait if both addresses are device memory of the current context.
// The host cannot observe whether such memory has been written yet.
cudaError_t runtime_wait_unless_on_device(cudaError_t queued, const void *to, const void *from);
