// One side's compiler, as the requests of offload/compiler/message.h see it. Replies are floating.
#pragma once
#include <glib.h>

typedef struct Worker Worker;

Worker *worker_new(void);
void worker_free(Worker *worker);
GVariant *worker_answer(Worker *worker, int kind, GVariant *request);
// FALSE if the precompiled header that it reads from has been overwritten or cut short.
gboolean worker_is_intact(const Worker *worker);
