#include "apps/tandem/recovery.h"

#include "apps/common/journal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

// Gives the new process the descriptors of the journal and the state file, as "JOURNAL STATE".
#define RESTART_VARIABLE "TANDEM_RESTART"

// A crash is reported as a lack of memory if not even this much can be mapped.
enum { SPARE_BYTES = 16 << 20 };

// This is global because a signal handler has no argument to find it by. Everything that a restart
// needs is prepared in advance and kept off the heap, which may be corrupted by then.
static struct {
  Session *session;
  int journal;        // -1 while restarting is disabled.
  int state_file;     // Gets the SessionStatus, followed by the unused input.
  char **environment; // For the new process.
  char assignment[sizeof RESTART_VARIABLE + 32];
  gboolean has_evaluated; // This process has been given a cell that is not from the journal.
} restart = {.journal = -1, .state_file = -1};

static gboolean write_bytes(int file, const void *bytes, gsize size) {
  return write(file, bytes, size) == (gssize)size;
}

static gboolean save_state(const Session *session) {
  const InputBuffer *input = session->input;
  return write_bytes(restart.state_file, &session->status, sizeof session->status) &&
         write_bytes(restart.state_file, input->bytes + input->start, input->end - input->start);
}

static void load_state(Session *session, int file) {
  (void)!pread(file, &session->status, sizeof session->status, 0);
  InputBuffer *input = session->input;
  gssize size = pread(file, input->bytes, sizeof input->bytes, sizeof session->status);
  input->end = MAX(size, 0);
}

void recovery_handle_fatal(const char *cause, void *data) {
  const Session *session = data;
  fflush_unlocked(stdout);
  const char *words[] = {"tandem: error: ", cause, "\n"};
  for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
    write_bytes(STDERR_FILENO, words[i], strlen(words[i]));
  if (restart.journal >= 0 && save_state(session)) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    fcntl(restart.journal, F_SETFD, 0);
    fcntl(restart.state_file, F_SETFD, 0);
    execve("/proc/self/exe", session->command, restart.environment);
  }
  _exit(1);
}

static void on_crash(G_GNUC_UNUSED int signal) {
  if (mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
      MAP_FAILED) {
    // If no cell has run yet, a new process would run out of memory at the same point, and the
    // program would restart for ever.
    if (!restart.has_evaluated)
      recovery_disable();
    recovery_handle_fatal("out of memory: the process has reached its memory limit",
                          restart.session);
  }
  recovery_handle_fatal("a crash outside any cell: either user code has overwritten memory, or a "
                        "thread that it left running failed",
                        restart.session);
}

void recovery_watch(Session *session) {
  restart.session = session;
  const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
  for (gsize i = 0; i < G_N_ELEMENTS(faults); i++)
    sigaction(faults[i],
              &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_RESETHAND},
              NULL);
}

gboolean recovery_is_restart(void) { return g_getenv(RESTART_VARIABLE) != NULL; }

static void replay(Session *session, int journal) {
  g_auto(JournalEntry) entry = {0};
  session->is_quiet = TRUE;
  for (off_t position = 0; journal_read(journal, &position, &entry);)
    tandem_evaluate_at(session->interpreter, entry.cell.code, entry.cell.name, entry.cell.line,
                       TANDEM_DEFINE_ONLY);
  session->is_quiet = FALSE;
}

// Takes over the definitions and state of the process that crashed, and returns its journal.
static int resume(Session *session) {
  char *rest = NULL;
  int journal = (int)g_ascii_strtoll(g_getenv(RESTART_VARIABLE), &rest, 10);
  int state_file = (int)g_ascii_strtoll(rest, NULL, 10);
  g_unsetenv(RESTART_VARIABLE);
  fcntl(journal, F_SETFD, FD_CLOEXEC);
  load_state(session, state_file);
  close(state_file);
  replay(session, journal);
  session->status.has_failed = TRUE;
  fputs("tandem: " JOURNAL_REPLAYED_NOTE, stderr);
  return journal;
}

void recovery_enable(Session *session) {
  int journal = recovery_is_restart() ? resume(session) : journal_create();
  restart.state_file = memfd_create("state", MFD_CLOEXEC);
  g_snprintf(restart.assignment, sizeof restart.assignment, RESTART_VARIABLE "=%d %d", journal,
             restart.state_file);
  gsize size = (g_strv_length(environ) + 1) * sizeof *environ;
  restart.environment = mmap(NULL, size + sizeof *environ, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (restart.environment == MAP_FAILED)
    return;
  restart.environment[0] = restart.assignment;
  memcpy(restart.environment + 1, environ, size);
  restart.journal = journal;
}

void recovery_disable(void) { restart.journal = -1; }

const TandemResult *recovery_evaluate(Session *session, const char *code, const char *name,
                                      guint line, unsigned flags) {
  restart.has_evaluated = TRUE;
  // The cell is written first, because evaluating it may end the process.
  off_t offset =
      journal_append(restart.journal, &(JournalCell){.code = code, .name = name, .line = line});
  const TandemResult *result = tandem_evaluate_at(session->interpreter, code, name, line, flags);
  if (offset >= 0 && !journal_needs(code, result))
    journal_remove(restart.journal, offset);
  return result;
}
