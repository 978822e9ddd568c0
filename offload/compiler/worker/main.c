// The compiler process. It runs no user code, and answers one socket until that closes.
//
// The process that the interpreter starts only forks the first worker and then reaps: a checkpoint
// outlives the worker that it was copied from, and would otherwise be left to init.
#include "base/util/frame.h"
#include "offload/compiler/message.h"
#include "offload/compiler/worker/worker.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SOCKET = STDIN_FILENO };

#if __has_feature(address_sanitizer)
// Clang's libraries are not instrumented, so its allocator's inline code would poison what they
// use.
const char *__asan_default_options(void) {
  return "allow_user_poisoning=0:handle_sigill=0:handle_abort=0";
}
#endif

// The socket closes when the interpreter abandons a compile, or dies. Either way this process
// exits.
static void end_if_abandoned(G_GNUC_UNUSED int signal) {
  int saved = errno;
  struct pollfd socket = {.fd = SOCKET};
  if (poll(&socket, 1, 0) == 1)
    _exit(0);
  errno = saved;
}

static void watch_socket(gboolean is_on) {
  fcntl(SOCKET, F_SETOWN, getpid());
  fcntl(SOCKET, F_SETFL, is_on ? O_ASYNC : 0);
  if (is_on)
    end_if_abandoned(SIGIO);
}

// Returns the errno of a failure, or 0.
static int take_checkpoint(int socket) {
  if (socket < 0)
    return EMFILE; // The kernel drops a passed descriptor if this process has too many open.
  pid_t child = fork();
  int failure = child < 0 ? errno : 0;
  if (child == 0) {
    dup2(socket, SOCKET);
    frame_send(SOCKET, MESSAGE_REPLY, NULL, -1);
    watch_socket(TRUE);
  }
  close(socket);
  return failure;
}

static int serve(void) {
  // A checkpoint that is dropped while its worker lives would stay as a zombie.
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT}, NULL);
  Worker *worker = worker_new();
  watch_socket(TRUE);
  int fork_failure = 0;
  for (MessageKind kind = MESSAGE_REPLY; kind != MESSAGE_DESTROY_CONTEXT;) {
    int passed = -1;
    g_autoptr(GVariant) request = frame_receive(SOCKET, &kind, &passed);
    if (!request)
      _exit(0);
    // There is no signal for a socket that closes while the process waits to read it.
    end_if_abandoned(SIGIO);
    if (kind == MESSAGE_CHECKPOINT) {
      fork_failure = take_checkpoint(passed);
      continue;
    }
    if ((kind == MESSAGE_PING || kind == MESSAGE_COMPILE) && !worker_is_intact(worker))
      _exit(0);
    if (kind == MESSAGE_PING) {
      frame_send(SOCKET, MESSAGE_REPLY, g_variant_new_int32(fork_failure), -1);
      continue;
    }
    // The last worker returns from main, so that the leak checker runs.
    if (kind == MESSAGE_DESTROY_CONTEXT)
      watch_socket(FALSE);
    frame_send(SOCKET, MESSAGE_REPLY, worker_answer(worker, kind, request), -1);
  }
  worker_free(worker);
  signal(SIGCHLD, SIG_DFL); // The leak checker waits for a child of its own.
  return 0;
}

int main(void) {
  // A new session keeps the terminal's Ctrl-C from reaching the compiler. A crash costs only one
  // cell, so it needs no core file.
  setsid();
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(SIGCHLD, SIG_DFL);
  sigaction(SIGIO, &(struct sigaction){.sa_handler = end_if_abandoned, .sa_flags = SA_RESTART},
            NULL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t first = fork();
  if (first == 0)
    return serve();
  close(SOCKET);
  // A sanitizer reports through a worker's exit status, which is passed on. A crash is not, since
  // the interpreter has recovered from it.
  gboolean failed = first < 0;
  for (int status = 0; wait(&status) > 0;)
    failed |= WIFEXITED(status) && WEXITSTATUS(status) != 0;
  return failed;
}
