// The tandem program as the Jupyter kernel's runner, which evaluates cells for the kernel's server.
// apps/common/channel.h describes the two processes and their protocol.
#pragma once
#include <tandem/tandem.h>

// Sets the process up as a runner, and sets the callbacks that send messages and displays to the
// server.
void jupyter_runner_prepare(TandemOptions *options);
// Answers requests until the server closes the socket.
void jupyter_runner_serve(TandemInterpreter *interpreter);
