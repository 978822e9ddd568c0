// Lets a signal handler hand a signal to the one that it has replaced.
#pragma once
#include <signal.h>

// If `previous` is not a function, it is installed again and the signal is raised.
void signal_pass_on(const struct sigaction *previous, int signal, siginfo_t *info, void *context);
