#include "offload/compiler/compiler.h"

#include "base/util/error.h"
#include "base/util/frame.h"
#include "offload/compiler/request_log.h"
#include <errno.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Reviving a checkpoint compiles again either at most MOST_QUICK_CELLS that took at most
// QUICK_MICROSECONDS together, or at most MOST_SLOW_CELLS. The latter is never so for the newest
// checkpoints, which an error or the usual undo goes back to.
enum { MOST_QUICK_CELLS = 31, QUICK_MICROSECONDS = 30000 };
enum { MOST_SLOW_CELLS = 7, RECENT_PROCESSES = 2 };

// The working process, or a checkpoint.
typedef struct {
  int socket;
  gboolean is_being_forked; // Its first message, which says that it exists, has yet to be read.
  RequestLog *log;
  // The state that a dormant checkpoint stands for, or NULL. Such a checkpoint has no process, or
  // one that it took over from a forgotten checkpoint, and whose state is `log`.
  RequestLog *dormant_state;
} Process;

struct Compiler {
  char *program;
  char *folder; // The working folder of its processes.
  GArray
      *reapers; // The pid_t of each spawned process. It forks a worker and reaps that one's forks.
  Process worker;
  GArray *checkpoints;   // Of Process, oldest first.
  int socket_failure;    // The errno of the last socket pair, or 0.
  gint64 asked;          // When the last request was sent.
  gint64 unsaved_time;   // How long the worker has taken to answer since it was last forked.
  gboolean was_restored; // Since the last cell.
};

// A child that user code forked has the socket open too, so close alone would not end the compiler.
static void disconnect(int socket) {
  if (socket < 0)
    return;
  shutdown(socket, SHUT_RDWR);
  close(socket);
}

static void end_process(Process *process) {
  disconnect(process->socket);
  request_log_unref(process->log);
  request_log_unref(process->dormant_state);
  *process = (Process){.socket = -1};
}

static gboolean is_connected(const Process *process) {
  return process->socket >= 0 && poll(&(struct pollfd){.fd = process->socket}, 1, 0) <= 0;
}

static Process fork_process(Compiler *compiler, const Process *original) {
  int pair[2] = {-1, -1};
  compiler->socket_failure =
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0 ? 0 : errno;
  if (!compiler->socket_failure) {
    frame_send(original->socket, MESSAGE_CHECKPOINT, NULL, pair[1]);
    close(pair[1]);
  }
  return (Process){
      .socket = pair[0], .is_being_forked = TRUE, .log = request_log_ref(original->log)};
}

static void await_fork(Process *process) {
  if (process->is_being_forked) {
    G_GNUC_UNUSED g_autoptr(GVariant) greeting = frame_receive(process->socket, NULL, NULL);
  }
  process->is_being_forked = FALSE;
}

// Counts from the newest, which is 1.
static Process *checkpoint_at(Compiler *compiler, guint age) {
  return &g_array_index(compiler->checkpoints, Process, compiler->checkpoints->len - age);
}

// The checkpoint of that age, or the newest before it that has a process. The oldest always has.
static Process *with_process(Compiler *compiler, guint age) {
  Process *checkpoint = checkpoint_at(compiler, age);
  while (checkpoint->dormant_state && checkpoint->socket < 0)
    checkpoint--;
  return checkpoint;
}

// A worker exits as soon as its socket closes, even if it has yet to fork a checkpoint that was
// requested. So the checkpoint must be awaited before the worker is ended.
static Process *await_checkpoint(Compiler *compiler, guint age) {
  await_fork(checkpoint_at(compiler, age));
  return checkpoint_at(compiler, age);
}

static void forget_ended_reapers(Compiler *compiler) {
  for (guint i = compiler->reapers->len; i-- > 0;)
    if (waitpid(g_array_index(compiler->reapers, pid_t, i), NULL, WNOHANG) != 0)
      g_array_remove_index_fast(compiler->reapers, i);
}

static gboolean spawn_process(Compiler *compiler, Process *spawned, GError **error) {
  char *program = compiler->program;
  forget_ended_reapers(compiler);
  int pair[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
    return error_set(error, "cannot start the compiler: %s", g_strerror(errno));
  // GLib's spawn would fork in order to close descriptors, which is slow in a large embedding
  // program.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pair[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  g_autofree char *current = g_get_current_dir();
  if (!g_str_equal(current, compiler->folder) && g_file_test(compiler->folder, G_FILE_TEST_IS_DIR))
    posix_spawn_file_actions_addchdir_np(&actions, compiler->folder);
  pid_t process = 0;
  int failure = posix_spawn(&process, program, &actions, NULL, (char *[]){program, NULL}, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(pair[1]);
  if (failure) {
    close(pair[0]);
    return error_set(error, "cannot start the compiler %s: %s", program, g_strerror(failure));
  }
  g_array_append_val(compiler->reapers, process);
  *spawned = (Process){.socket = pair[0]};
  return TRUE;
}

gboolean compiler_start_afresh(Compiler *compiler, GError **error) {
  if (compiler->checkpoints->len > 0)
    await_fork(with_process(compiler, 1));
  end_process(&compiler->worker);
  return spawn_process(compiler, &compiler->worker, error);
}

Compiler *compiler_spawn(const char *program, GError **error) {
  Compiler *compiler = g_new(Compiler, 1);
  *compiler = (Compiler){.program = g_strdup(program),
                         .folder = g_get_current_dir(),
                         .reapers = g_array_new(FALSE, FALSE, sizeof(pid_t)),
                         .worker = {.socket = -1},
                         .checkpoints = g_array_new(FALSE, FALSE, sizeof(Process))};
  if (compiler_start_afresh(compiler, error))
    return compiler;
  compiler_free(compiler);
  return NULL;
}

gboolean compiler_free(Compiler *compiler) {
  end_process(&compiler->worker);
  while (compiler->checkpoints->len > 0)
    compiler_forget(compiler, 0);
  gboolean is_clean = TRUE;
  for (guint i = 0; i < compiler->reapers->len; i++) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(g_array_index(compiler->reapers, pid_t, i), &status, 0));
    is_clean &= status == 0 || WIFSIGNALED(status); // Being killed is not the compiler's error.
  }
  g_array_unref(compiler->reapers);
  g_array_unref(compiler->checkpoints);
  g_free(compiler->folder);
  g_free(compiler->program);
  g_free(compiler);
  return is_clean;
}

void compiler_ask(Compiler *compiler, MessageKind kind, GVariant *request) {
  Process *worker = &compiler->worker;
  worker->log = request_log_add(worker->log, kind, request);
  compiler->asked = g_get_monotonic_time();
  frame_send(worker->socket, kind, request, -1);
}

GVariant *compiler_wait(Compiler *compiler, int cancel) {
  Process *worker = &compiler->worker;
  struct pollfd watched[] = {{.fd = worker->socket, .events = POLLIN},
                             {.fd = cancel, .events = POLLIN}};
  while (worker->socket >= 0 && poll(watched, G_N_ELEMENTS(watched), -1) < 0 && errno == EINTR) {
  }
  GVariant *reply = watched[1].revents ? NULL : frame_receive(worker->socket, NULL, NULL);
  compiler->unsaved_time += g_get_monotonic_time() - compiler->asked;
  if (reply)
    request_log_note_reply(worker->log, reply);
  return reply;
}

// Says whether the process can work. fork_failure gets the errno of its last fork, or 0.
static gboolean ping(const Process *process, int *fork_failure) {
  frame_send(process->socket, MESSAGE_PING, NULL, -1);
  g_autoptr(GVariant) reply = frame_receive(process->socket, NULL, NULL);
  if (reply && fork_failure)
    *fork_failure = g_variant_get_int32(reply);
  return reply != NULL;
}

// Forks the newest live checkpoint whose requests are a prefix of the log. If there is none, spawns
// a new process.
static gboolean start_replacement(Compiler *compiler, const RequestLog *log, Process *replacement,
                                  GError **error) {
  for (guint age = 1; age <= compiler->checkpoints->len; age++) {
    const Process *checkpoint = await_checkpoint(compiler, age);
    if (checkpoint->socket < 0 || !request_log_starts_with(log, checkpoint->log))
      continue;
    *replacement = fork_process(compiler, checkpoint);
    await_fork(replacement);
    if (ping(replacement, NULL))
      return TRUE;
    end_process(replacement);
  }
  return spawn_process(compiler, replacement, error);
}

// Replaces a process by one that has had the log's requests.
static CompilerState replace(Compiler *compiler, Process *process, RequestLog *log,
                             GError **error) {
  Process replacement = {.socket = -1};
  if (!start_replacement(compiler, log, &replacement, error))
    return COMPILER_UNAVAILABLE;
  gboolean is_restored = request_log_replay(log, replacement.log, replacement.socket);
  if (is_restored) {
    Process restored = {.socket = replacement.socket, .log = request_log_ref(log)};
    replacement.socket = -1;
    end_process(process);
    *process = restored;
  }
  end_process(&replacement);
  return is_restored ? COMPILER_REPLACED : COMPILER_LOST;
}

static gboolean can_reach(const RequestLog *state, const Process *earlier, guint cells) {
  return is_connected(earlier) && request_log_can_repeat(state, earlier->log, cells);
}

// Makes dormant the checkpoint whose process is the next after the recent ones, unless it, or a
// dormant one that depends on it, would then be too far from an earlier process.
static void thin_checkpoints(Compiler *compiler) {
  guint age = 0;
  for (guint found = 0; found <= RECENT_PROCESSES;
       found += !checkpoint_at(compiler, age)->dormant_state)
    if (++age >= compiler->checkpoints->len)
      return;
  Process *checkpoint = checkpoint_at(compiler, age);
  const RequestLog *farthest = checkpoint->log;
  for (const Process *later = checkpoint + 1; later->dormant_state; later++)
    farthest = later->dormant_state;
  if (!can_reach(farthest, with_process(compiler, age + 1), MOST_SLOW_CELLS))
    return;
  RequestLog *state = request_log_ref(checkpoint->log);
  end_process(checkpoint);
  checkpoint->dormant_state = state;
}

// A fork, and the page faults that follow it, cost more than compiling a small cell. But a cell
// that needed a rollback is often followed by another, as when a kernel is being edited.
void compiler_checkpoint_cell(Compiler *compiler) {
  RequestLog *state = compiler->worker.log;
  if (compiler->was_restored || compiler->unsaved_time > QUICK_MICROSECONDS ||
      !can_reach(state, with_process(compiler, 1), MOST_QUICK_CELLS))
    compiler_checkpoint(compiler);
  else
    g_array_append_vals(compiler->checkpoints,
                        &(Process){.socket = -1, .dormant_state = request_log_ref(state)}, 1);
  compiler->was_restored = FALSE;
  thin_checkpoints(compiler);
}

gboolean compiler_revive(Compiler *compiler, guint age, GError **error) {
  Process *checkpoint = checkpoint_at(compiler, age);
  if (!checkpoint->dormant_state)
    return TRUE;
  CompilerState state = replace(compiler, checkpoint, checkpoint->dormant_state, error);
  if (state == COMPILER_LOST)
    error_set(error, "cannot undo: the earlier cells no longer compile to the same code");
  return state == COMPILER_REPLACED;
}

static void renew_checkpoint(Compiler *compiler) {
  compiler_forget(compiler, compiler->checkpoints->len - 1);
  compiler_checkpoint(compiler);
}

static gboolean replace_checkpoint(Compiler *compiler, GError **error) {
  renew_checkpoint(compiler);
  int failure = compiler->socket_failure;
  if (!failure)
    ping(&compiler->worker, &failure);
  return !failure ||
         error_set(error, "the compiler cannot make a checkpoint: %s", g_strerror(failure));
}

gboolean compiler_is_alive(Compiler *compiler) { return is_connected(&compiler->worker); }

gboolean compiler_seems_ready(Compiler *compiler) {
  return is_connected(&compiler->worker) && is_connected(with_process(compiler, 1));
}

CompilerState compiler_prepare(Compiler *compiler, GError **error) {
  Process *worker = &compiler->worker;
  CompilerState state =
      ping(worker, NULL) ? COMPILER_READY : replace(compiler, worker, worker->log, error);
  if (state > COMPILER_REPLACED ||
      (state == COMPILER_READY && is_connected(checkpoint_at(compiler, 1))))
    return state;
  return replace_checkpoint(compiler, error) ? state : COMPILER_UNAVAILABLE;
}

void compiler_checkpoint(Compiler *compiler) {
  Process copy = fork_process(compiler, &compiler->worker);
  g_array_append_val(compiler->checkpoints, copy);
  compiler->unsaved_time = 0;
}

static void exchange_worker(Compiler *compiler, guint age) {
  Process *checkpoint = await_checkpoint(compiler, age), worker = compiler->worker;
  compiler->worker = *checkpoint;
  *checkpoint = worker;
}

void compiler_use_copy(Compiler *compiler) {
  if (checkpoint_at(compiler, 1)->dormant_state)
    renew_checkpoint(compiler);
  exchange_worker(compiler, 1);
}

static gboolean can_fork(Process *checkpoint) {
  await_fork(checkpoint);
  return ping(checkpoint, NULL);
}

void compiler_restore(Compiler *compiler, guint count) {
  // A checkpoint that cannot be revived in the usual way becomes a worker that has ended. Then
  // compiler_prepare replaces it, and the user is told.
  if (checkpoint_at(compiler, count)->dormant_state &&
      !(can_fork(with_process(compiler, count)) && compiler_revive(compiler, count, NULL))) {
    Process *checkpoint = checkpoint_at(compiler, count);
    RequestLog *state = g_steal_pointer(&checkpoint->dormant_state);
    end_process(checkpoint);
    checkpoint->log = state;
  }
  compiler->was_restored = TRUE;
  exchange_worker(compiler, count);
  for (; count > 0; count--)
    compiler_forget(compiler, compiler->checkpoints->len - 1);
}

void compiler_forget(Compiler *compiler, guint index) {
  Process *checkpoint = &g_array_index(compiler->checkpoints, Process, index);
  Process *next = checkpoint + 1;
  if (index + 1 < compiler->checkpoints->len && next->dormant_state && next->socket < 0) {
    request_log_unref(checkpoint->dormant_state);
    checkpoint->dormant_state = next->dormant_state;
    *next = *checkpoint;
  } else {
    end_process(checkpoint);
  }
  g_array_remove_index(compiler->checkpoints, index);
}
