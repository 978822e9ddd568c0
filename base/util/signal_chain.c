#include "base/util/signal_chain.h"

#include <stddef.h>

void signal_pass_on(const struct sigaction *previous, int signal, siginfo_t *info, void *context) {
  if (previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN) {
    sigaction(signal, previous, NULL);
    raise(signal);
  } else if (previous->sa_flags & SA_SIGINFO) {
    previous->sa_sigaction(signal, info, context);
  } else {
    previous->sa_handler(signal);
  }
}
