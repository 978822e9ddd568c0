#include "recovery.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define JOURNAL_VARIABLE "TANDEM_JOURNAL"

// With less than this to be had, a crash is put down to want of memory.
enum { SPARE_BYTES = 16 << 20 };

// An entry is this, a name and a text. That of a restart has the unread input for its text.
typedef struct {
  gboolean is_restart;
  guint line;
  gsize name_size, text_size;
  Progress progress;
} Entry;

// A signal handler has no argument to find these by. The environment is made ahead, off the heap.
static Session *watched;
static char **restart_environment;

static gboolean put(int file, const void *bytes, gsize size) {
  return write(file, bytes, size) == (gssize)size;
}

static gboolean add_entry(Session *session, Entry entry, const char *name, const char *text) {
  entry.name_size = strlen(name) + 1;
  entry.progress = session->progress;
  return put(session->journal, &entry, sizeof entry) &&
         put(session->journal, name, entry.name_size) &&
         put(session->journal, text, entry.text_size);
}

void recovery_give_up(const char *cause, void *data) {
  Session *session = data;
  const Unread *unread = session->unread;
  fflush_unlocked(stdout);
  const char *words[] = {"tandem: error: ", cause, "\n"};
  for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
    put(STDERR_FILENO, words[i], strlen(words[i]));
  if (session->journal >= 0 &&
      add_entry(session, (Entry){TRUE, .text_size = unread->end - unread->start}, "",
                unread->bytes + unread->start)) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    fcntl(session->journal, F_SETFD, 0);
    execve("/proc/self/exe", session->command, restart_environment);
  }
  _exit(1);
}

static void on_crash(G_GNUC_UNUSED int signal) {
  if (mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
      MAP_FAILED) {
    // Before any cell has run, a new process would run out in the same place, and so on for ever.
    if (!watched->has_evaluated)
      watched->journal = -1;
    recovery_give_up("out of memory: the process has all that it is allowed", watched);
  }
  recovery_give_up("a crash outside any cell: either user code has overwritten memory, or a thread "
                   "that it left running failed",
                   watched);
}

void recovery_watch(Session *session) {
  watched = session;
  const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
  for (gsize i = 0; i < G_N_ELEMENTS(faults); i++)
    sigaction(faults[i],
              &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_RESETHAND},
              NULL);
}

gboolean recovery_is_restart(void) { return g_getenv(JOURNAL_VARIABLE) != NULL; }

static void restore(Session *session, int journal) {
  g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(journal, FALSE, NULL);
  if (!file)
    return;
  const char *start = g_mapped_file_get_contents(file), *at = start;
  session->is_quiet = TRUE;
  while (at < start + g_mapped_file_get_length(file)) {
    Entry entry;
    memcpy(&entry, at, sizeof entry);
    const char *name = at + sizeof entry, *text = name + entry.name_size;
    if (entry.is_restart) {
      memcpy(session->unread->bytes, text, entry.text_size);
      session->unread->end = entry.text_size;
      session->progress = entry.progress;
    } else {
      tandem_evaluate_at(session->interpreter, text, name, entry.line, TANDEM_DEFINE_ONLY);
    }
    at = text + entry.text_size;
  }
  session->is_quiet = FALSE;
  session->progress.has_failed = TRUE;
  fprintf(
      stderr,
      "tandem: started again, with every type, function and kernel restored. Lost: the values of "
      "variables, and all host and device memory. No statement was run again.\n");
}

void recovery_begin(Session *session) {
  int journal = recovery_is_restart() ? (int)g_ascii_strtoll(g_getenv(JOURNAL_VARIABLE), NULL, 10)
                                      : memfd_create("journal", 0);
  fcntl(journal, F_SETFD, FD_CLOEXEC);
  if (recovery_is_restart())
    restore(session, journal);
  g_unsetenv(JOURNAL_VARIABLE);
  static char assignment[sizeof JOURNAL_VARIABLE + 16];
  g_snprintf(assignment, sizeof assignment, JOURNAL_VARIABLE "=%d", journal);
  gsize size = (g_strv_length(environ) + 1) * sizeof *environ;
  restart_environment = mmap(NULL, size + sizeof *environ, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (restart_environment == MAP_FAILED)
    return;
  restart_environment[0] = assignment;
  memcpy(restart_environment + 1, environ, size);
  session->journal = journal;
}

const TandemResult *recovery_evaluate(Session *session, const char *code, const char *name,
                                      guint line, unsigned flags) {
  session->has_evaluated = TRUE;
  // Written first, since the cell may not come back.
  off_t end = lseek(session->journal, 0, SEEK_END);
  gboolean is_written =
      add_entry(session, (Entry){FALSE, line, .text_size = strlen(code) + 1}, name, code);
  const TandemResult *result = tandem_evaluate_at(session->interpreter, code, name, line, flags);
  // A command may have loaded a library or changed a setting.
  gboolean is_kept = is_written && (result->changed_definitions || strstr(code, "%lib") ||
                                    (result->status == TANDEM_OK && strchr(code, '%')));
  if (!is_kept && ftruncate(session->journal, end) == 0)
    lseek(session->journal, end, SEEK_SET);
  return result;
}
