// The cells that can still be undone. Each compiler has a checkpoint from before any cell, one from
// before each of these, and one of the present.
#include "offload/session/interpreter.h"

#include "base/util/error.h"

static void record_free(Record *record) {
  g_clear_pointer(&record->next, record_free);
  g_ptr_array_unref(record->pairs);
  g_ptr_array_unref(record->replaced);
  g_ptr_array_unref(record->destroyed);
  g_free(record);
}

static void remove_code(TandemInterpreter *self, Record *record) {
  if (record->next)
    remove_code(self, g_steal_pointer(&record->next));
  if (record->host)
    executor_remove(self->executor, record->host);
  if (record->device)
    device_program_remove(self->program, record->device);
  for (guint i = 0; i < record->pairs->len; i++)
    g_hash_table_remove(self->pairs, record->pairs->pdata[i]);
  record_free(record);
}

void history_discard(TandemInterpreter *self, Record *record) {
  compile_go_back(self, 0);
  remove_code(self, record);
  executor_refresh(self->executor);
}

Record *history_add(TandemInterpreter *self, CompiledCell *code[SIDES], GError **error) {
  Record *record = g_new(Record, 1);
  *record = (Record){.pairs = g_ptr_array_new_with_free_func(g_free),
                     .replaced = g_ptr_array_new_with_free_func(g_free),
                     .destroyed = g_ptr_array_new_with_free_func(g_free)};
  GBytes *host = code[HOST]->bitcode, *device = code[DEVICE]->bitcode;
  if ((device && !(record->device = device_program_add(self->program, device, error))) ||
      (host && !(record->host = executor_add(self->executor, host, error)))) {
    history_discard(self, record);
    return NULL;
  }
  pairs_add(self, code[HOST], record->pairs);
  return record;
}

// The record's cell can no longer be undone, so what it replaced is dead.
static void seal(TandemInterpreter *self, Record *record) {
  self->has_permanent = TRUE;
  for (guint i = 0; i < record->replaced->len; i++) {
    run_destructors_of(self, record->replaced->pdata[i]);
    executor_discard(self->executor, record->replaced->pdata[i]);
  }
  if (record->host)
    executor_make_permanent(self->executor, record->host);
  if (record->device)
    device_program_make_permanent(self->program, record->device);
  if (record->next)
    seal(self, g_steal_pointer(&record->next));
  record_free(record);
}

void history_commit(TandemInterpreter *self, Record *record) {
  self->result.changed_definitions = TRUE;
  g_queue_push_tail(&self->history, record);
  gboolean is_full = self->history.length > TANDEM_UNDO_DEPTH;
  for (int side = 0; side < SIDES; side++) {
    compiler_checkpoint(self->compilers[side]);
    if (is_full)
      compiler_forget(self->compilers[side], 1);
  }
  if (is_full)
    seal(self, g_queue_pop_head(&self->history));
}

void history_commit_unseen(TandemInterpreter *self, Record *record) {
  for (int side = 0; side < SIDES; side++) {
    compiler_forget(self->compilers[side], self->history.length + 1);
    compiler_checkpoint(self->compilers[side]);
  }
  Record *last = g_queue_peek_tail(&self->history);
  while (last && last->next)
    last = last->next;
  if (last)
    last->next = record;
  else
    seal(self, record);
}

static void destroy_variables(TandemInterpreter *self, Record *record) {
  if (record->next)
    destroy_variables(self, record->next);
  GPtrArray *definitions = record->host ? ir_unit_definitions(record->host) : NULL;
  for (guint i = definitions ? definitions->len : 0; i-- > 0;) {
    const IrDefinition *definition = definitions->pdata[i];
    if (!LLVMIsAFunction(definition->value) && !definition->is_anonymous) {
      run_destructors_of(self, definition->name);
      executor_discard(self->executor, definition->name);
    }
  }
}

// A variable that these cells replaced and destroyed, and that undoing them would bring back.
static char *find_destroyed(GList *cells) {
  g_autoptr(GHashTable) undone = g_hash_table_new(g_str_hash, g_str_equal);
  for (; cells; cells = cells->next)
    for (const Record *record = cells->data; record; record = record->next) {
      for (guint i = 0; i < record->destroyed->len; i++)
        if (!g_hash_table_contains(undone, record->destroyed->pdata[i]))
          return ir_demangle(record->destroyed->pdata[i]);
      GPtrArray *definitions = record->host ? ir_unit_definitions(record->host) : NULL;
      for (guint i = 0; definitions && i < definitions->len; i++)
        g_hash_table_add(undone, (char *)((const IrDefinition *)definitions->pdata[i])->name);
    }
  return NULL;
}

gboolean history_undo(TandemInterpreter *self, guint count, GError **error) {
  if (count > self->history.length)
    return self->history.length == 0
               ? error_set(error, "there is nothing to undo")
               : error_set(error, "only the last %u of the cells can be undone",
                           self->history.length);
  g_autofree char *destroyed =
      find_destroyed(g_queue_peek_nth_link(&self->history, self->history.length - count));
  if (destroyed)
    return error_set(error, "cannot undo: the earlier '%s' was destroyed when it was replaced",
                     destroyed);
  for (guint i = 0; i < count; i++) {
    Record *record = g_queue_pop_tail(&self->history);
    destroy_variables(self, record);
    run_finish(self, NULL);
    remove_code(self, record);
  }
  compile_go_back(self, count);
  executor_refresh(self->executor);
  self->main_is_waiting &= ir_store_find(self->host_store, "main") != NULL;
  self->result.changed_definitions = TRUE;
  return TRUE;
}

void history_clear(TandemInterpreter *self) {
  g_queue_clear_full(&self->history, (GDestroyNotify)record_free);
  self->has_permanent = FALSE;
}
