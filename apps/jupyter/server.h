// The state of the Jupyter kernel's server, and the functions that the files of this folder share.
// main.c owns the state. The server has one thread. All waiting happens in server_wait, which
// meanwhile keeps serving every socket except the shell socket.
//
// A field named `due` is a time on the monotonic clock, or 0 if nothing is scheduled. server_wait
// calls the three *_tick functions, which do whatever is due.
#pragma once
#include "apps/common/channel.h"
#include "apps/common/journal.h"
#include "apps/jupyter/wire.h"
#include <tandem/tandem.h>

enum { OUT, ERR, STREAMS };

typedef struct {
  int pipe;       // The pipe from the runner, or -1.
  GString *text;  // Text that has not been published yet.
  gint64 due;     // When to publish the text.
  gsize sent;     // The bytes published for the current cell.
  gsize left_out; // The bytes that were dropped just before the text.
} Stream;

typedef struct {
  Message *parent; // The last request that was not silent. Output belongs to it.
  gboolean is_muted;
  Stream streams[STREAMS];
  GString *stderr_tail; // The last bytes that the runner wrote to stderr.
  GString *errors;      // The diagnostics from the first error on, which become the traceback.
  char *value;          // The last value that a cell printed.
  guint events;         // The values and displays published for the current cell.
} Output;

typedef struct {
  int reader, writer; // The runner's stdin pipe. With no writer, reads get end of file.
  Message *request;   // The running request, whose client is asked for input.
  gboolean is_asking; // An input_request has been sent and not yet answered.
  gint64 due;         // When to check whether the cell is blocked reading.
  GString *unsent;    // Input that did not fit in the pipe yet.
} Input;

typedef struct {
  GStrv command;
  GPid process; // 0 if no runner is running.
  int requests, events, server_alive;
  char *device;            // The device's name, or NULL until the runner has started.
  int journal;             // See apps/common/journal.h.
  off_t last_replayed;     // The entry that was last sent to this runner, or -1.
  off_t replayed;          // This runner has the cells before this offset in the journal.
  gboolean is_busy;        // The runner is starting, or is working on a request.
  gboolean is_replaying;   // That request is a cell from the journal.
  gboolean has_lost_state; // A runner has ended, and the user has not been told yet.
  GVariant *answer;
  gint64 acknowledge_due; // When to acknowledge the runner's last event.
} Runner;

typedef struct {
  Wire *wire;
  int signals; // A signalfd.
  pid_t parent, launcher;
  Runner runner;
  Output output;
  Input input;
  guint count;                 // The execution counter.
  guint uncounted;             // How many cells have run without being counted.
  GPtrArray *history;          // The cells that were counted.
  GQueue queued_after_failure; // The requests that were waiting when a cell failed.
  gboolean is_interrupted;     // An interrupt has arrived during the current request.
  gboolean is_ending;
  Message *shutdown; // The shutdown_request that is still to be answered.
} Server;

// server.c
void server_run(Server *self);
// Waits for the next events and handles them, or returns at the deadline. With wants_shell it also
// polls the shell socket, and returns whether a message is waiting there.
gboolean server_wait(Server *self, gint64 deadline, gboolean wants_shell);
void server_interrupt(Server *self);

// requests.c
// Handles a request and sends its reply. With follows_failure, an execute_request is aborted.
void request_handle(Server *self, Message *request, gboolean follows_failure);
// Returns the content of an error reply. Takes ownership of the traceback. If that is NULL, the
// value is used as the traceback.
json_t *request_failure(const char *name, const char *value, json_t *traceback);

// execute.c. Returns the reply's content.
json_t *execute_request(Server *self, Message *request);

// history.c
GPtrArray *history_new(void);
void history_add(GPtrArray *history, const char *code, const char *value);
json_t *history_request(Server *self, Message *request);

// runner.c
// Starts a runner if there is none, and waits until it has replayed the journal. If that fails or
// is interrupted, returns FALSE and adds the reason to output.errors.
gboolean runner_prepare(Server *self);
// Sends a request, consuming its floating reference, and waits for the answer, which the caller
// owns. Returns NULL if the runner ended or could not be started.
GVariant *runner_ask(Server *self, ChannelKind kind, GVariant *request);
// Records a cell that the runner has just evaluated.
void runner_add_to_journal(Server *self, const char *code, const char *name);
void runner_take_event(Server *self);
void runner_tick(Server *self, gint64 now);
// If the runner has ended, cleans up after it.
void runner_reap(Server *self);
// Gives the runner time to run destructors, and then kills its process group.
void runner_stop(Server *self);

// output.c
// Attributes all further output to this request.
void output_begin(Server *self, Message *request);
// Reads whatever is in the pipe of stream OUT or ERR.
void output_read(Server *self, int number);
void output_add(Server *self, int number, const char *bytes, gsize size);
void output_message(Server *self, GVariant *event);
void output_display(Server *self, GVariant *event);
// Publishes a message on the IOPub socket, unless output is muted. Takes ownership of the content.
void output_publish(Server *self, const char *type, json_t *content);
// Publishes all the text that the runner has written so far.
void output_flush(Server *self);
void output_tick(Server *self, gint64 now);
// Returns the content of an error reply made from output.errors, and clears output.errors.
json_t *output_take_failure(Server *self);

// input.c
void input_begin(Server *self, Message *request);
void input_end(Server *self);
void input_tick(Server *self, gint64 now);
void input_take_reply(Server *self);

// install.c: writes the kernelspec that runs this command, and returns its folder.
char *install_kernelspec(const char *prefix, char **command, GError **error);
