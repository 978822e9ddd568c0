// The entry points for editors. They are calls that Ctrl-C can end, but that leave the last result
// as it was.
#include "offload/api/editor/editor.h"

typedef struct {
  TandemResult result;
  GString *messages[TANDEM_MESSAGE_DIAGNOSTIC + 1];
  GPtrArray *advice; // The caller may have passed some of it back.
} Before;

static gboolean begin(TandemInterpreter *self, Before *before) {
  if (self->is_busy || self->result.status == TANDEM_FATAL)
    return FALSE;
  before->result = self->result;
  for (gsize kind = 0; kind < G_N_ELEMENTS(self->messages); kind++) {
    before->messages[kind] = self->messages[kind];
    self->messages[kind] = g_string_new(NULL);
  }
  before->advice = self->advice;
  self->advice = g_ptr_array_new_with_free_func(g_free);
  call_begin(self);
  return TRUE;
}

static void end(TandemInterpreter *self, Before *before) {
  call_end(self);
  self->result = before->result;
  for (gsize kind = 0; kind < G_N_ELEMENTS(self->messages); kind++) {
    g_string_free(self->messages[kind], TRUE);
    self->messages[kind] = before->messages[kind];
  }
  g_clear_pointer(&before->advice, g_ptr_array_unref);
}

const TandemCompletion *tandem_complete(TandemInterpreter *interpreter, const char *code,
                                        size_t cursor) {
  static const TandemCompletion nothing;
  Before before;
  if (!begin(interpreter, &before))
    return &nothing;
  TandemCompletion *completion = g_new(TandemCompletion, 1);
  g_ptr_array_add(interpreter->advice, completion);
  *completion = editor_complete(interpreter, code, cursor);
  end(interpreter, &before);
  return completion;
}

const char *tandem_inspect(TandemInterpreter *interpreter, const char *code, size_t cursor) {
  Before before;
  if (!begin(interpreter, &before))
    return NULL;
  char *text = editor_inspect(interpreter, code, cursor);
  g_ptr_array_add(interpreter->advice, text);
  end(interpreter, &before);
  return text;
}
