// The protocol between the two processes of the Jupyter kernel. The server, tandem-kernel, holds
// Jupyter's sockets and runs no user code, so it keeps answering when a cell hangs or crashes. The
// runner is the tandem program, which has the interpreter. Each message is a frame (see
// base/util/frame.h). Text is sent as byte strings, because it need not be valid UTF-8.
#pragma once
#include "base/util/frame.h"

// The file descriptors that the runner inherits. Requests and events have separate sockets, because
// a thread that a cell started may send an event while the runner is waiting for a request.
enum {
  CHANNEL_REQUESTS = 3,
  CHANNEL_EVENTS,
  // A pipe that the server holds open and never writes to. Its closing tells the runner that the
  // server has ended.
  CHANNEL_SERVER_ALIVE,
};

typedef enum {
  // The runner answers a request with any number of message and display events, followed by an
  // EVENT_DONE whose payload is the answer.
  REQUEST_EVALUATE, // Takes REQUEST_CELL, and answers ANSWER_RESULT.
  REQUEST_COMPLETE, // Takes REQUEST_CURSOR, and answers ANSWER_CANDIDATES.
  REQUEST_INSPECT,  // Takes REQUEST_CURSOR, and answers a text, which is empty for an unknown name.
  REQUEST_CLASSIFY, // Takes a text, and answers its TandemInputState.
  // After each event the runner waits for EVENT_ACKNOWLEDGED. The server reads the runner's stdout
  // and stderr before it sends that, which keeps events in order with printed output.
  EVENT_MESSAGE, // Carries EVENT_MESSAGE_TYPE.
  EVENT_DISPLAY, // Carries EVENT_DISPLAY_TYPE.
  EVENT_DONE,    // The runner also sends this once it has started, with the name of its device.
  EVENT_ACKNOWLEDGED,
} ChannelKind;

// The code, the cell's name and the TandemFlags.
#define REQUEST_CELL "(^ay^ayu)"
// The code and the cursor's byte offset.
#define REQUEST_CURSOR "(^ayt)"
// The TandemStatus, whether the definitions changed, and the exit status or 0.
#define ANSWER_RESULT "(ubi)"
// The start and end of the word being completed, and then the text, kind and detail of every
// candidate, each ending with a NUL.
#define ANSWER_CANDIDATES "(tt@ay)"
// The TandemMessage and its text.
#define EVENT_MESSAGE_TYPE "(u^ay)"
// The display as text, HTML, SVG and PNG in base 64, its id, and whether it is an update. A form
// that the display lacks is empty.
#define EVENT_DISPLAY_TYPE "(^ay^ay^ay^ay^ayb)"
