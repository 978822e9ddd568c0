// One side's compiler: it answers the requests of offload/compiler/message.h. Replies are floating
// references.
#pragma once
#include <glib.h>

typedef struct Worker Worker;

Worker *worker_new(void);
void worker_free(Worker *worker);
GVariant *worker_answer(Worker *worker, int kind, GVariant *request);
// FALSE if the precompiled header that it reads from has been overwritten or cut short.
gboolean worker_is_intact(const Worker *worker);
