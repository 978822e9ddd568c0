// Connects an executor to a Lifetime, so that a cell's exit, failed assert, threads and destructors
// are handled by the interpreter instead of by the C runtime of the whole process.
#pragma once
#include "host/guard/lifetime.h"
#include "host/link/executor.h"

// The argument for executor_new. The lifetime must last as long as the executor's code can run.
ExecutorProcess builtins_process(Lifetime *lifetime);
// Defines the functions that replace libc's and libstdc++'s.
void builtins_define(Executor *executor, Lifetime *lifetime);
