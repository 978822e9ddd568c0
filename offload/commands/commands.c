// The %commands.
#include "offload/commands/commands.h"

#include "base/util/error.h"

// A file that runs itself would never end.
enum { MOST_OPEN_FILES = 32 };

gboolean command_say(TandemInterpreter *self, char *text) {
  if (text)
    call_say(self, TANDEM_MESSAGE_OUTPUT, "%s", text);
  gboolean has_text = text != NULL;
  g_free(text);
  return has_text;
}

ACTION(quit) {
  call_set_status(self, TANDEM_QUIT);
  return FALSE;
}

ACTION(reset) {
  if (lifetime_has_threads(executor_lifetime(self->executor)))
    return error_set(error, "cannot reset while a thread that a cell started is running");
  lifecycle_reset(self);
  self->result.changed_definitions = TRUE;
  return TRUE;
}

ACTION(run) {
  if (self->files_open == MOST_OPEN_FILES)
    return error_set(error, "%%run is nested more than %d deep", MOST_OPEN_FILES);
  gboolean is_as_given = g_path_is_absolute(argument) || g_str_equal(source->directory, ".");
  g_autofree char *path =
      is_as_given ? g_strdup(argument) : g_build_filename(source->directory, argument, NULL);
  self->files_open++;
  evaluate_file(self, path, source->flags & TANDEM_DEFINE_ONLY);
  self->files_open--;
  return self->result.status == TANDEM_OK;
}

ACTION(save) {
  g_autofree char *text = listing_source(self, error);
  return text && g_file_set_contents(argument, text, -1, error);
}

ACTION(undo) {
  guint64 count = 1;
  if (*argument && !g_ascii_string_to_unsigned(argument, 10, 1, G_MAXUINT, &count, NULL))
    return error_set(error, "%%undo takes a number of cells, not '%s'", argument);
  return history_undo(self, count, error);
}

ACTION(who) { return command_say(self, listing_summaries(self, error)); }

static const CommandType session_commands[] = {
    {"lib", "LIBRARY", "Load a shared library, by path or as -l names it", NULL, COMMAND_IN_PLACE,
     "Cells can then call what it defines. `%lib z` looks for libz.so in the folders given\n"
     "with -L, and then in the system's."},
    {"quit", "", "Leave", quit, COMMAND_ENDS_PART,
     "The destructors of your variables run first. `quit`, `exit` and Ctrl-D do the same."},
    {"reset", "", "Destroy every variable and forget every definition", reset, COMMAND_DEFINES,
     "Device memory is freed too. It cannot be undone."},
    {"run", "FILE", "Run the cells of a file", run, COMMAND_DEFINES,
     "Lines that start `// %%` separate its cells, and it stops at the first that fails.\n"
     "Run it again after an edit, and its definitions replace the old ones."},
    {"save", "FILE", "Write the live definitions as a .cu file", save, COMMAND_ENDS_PART,
     "Only the newest definition of each thing is written, and no statements."},
    {"undo", "[N]", "Take back the definitions of the last N cells", undo, COMMAND_DEFINES,
     "N is 1 unless given, and at most " G_STRINGIFY(
         TANDEM_UNDO_DEPTH) ". The cells' variables are destroyed, and what\n"
                            "they replaced comes back. Memory is not rewound."},
    {"who", "", "List what is defined", who, COMMAND_ENDS_PART,
     "One line for each type, function, kernel, variable and macro. ?NAME tells more of one."},
    {NULL},
};

static const CommandType *const tables[] = {help_commands,   session_commands, display_commands,
                                            timing_commands, insight_commands, code_commands};

GPtrArray *command_types(void) {
  GPtrArray *types = g_ptr_array_new();
  for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
    for (const CommandType *type = tables[i]; type->name; type++)
      g_ptr_array_add(types, (void *)type);
  return types;
}

const CommandType *command_type_named(const char *name) {
  if (*name == '?' || g_str_has_suffix(name, "?"))
    return command_for_question();
  name = g_str_equal(name, "exit") ? "quit" : name;
  g_autoptr(GPtrArray) types = command_types();
  for (guint i = 0; i < types->len; i++)
    if (g_str_equal(((const CommandType *)types->pdata[i])->name, name))
      return types->pdata[i];
  return NULL;
}

gboolean command_ends_part(const char *name) {
  const CommandType *type = command_type_named(name);
  return type && type->reach != COMMAND_IN_PLACE;
}

static gboolean check_usage(const Command *command, GError **error) {
  const CommandType *type = command_type_named(command->name);
  if (!type)
    return command_refuse_unknown(command->name, error);
  if (type != command_for_question() &&
      (*command->argument ? !*type->argument : g_ascii_isupper(*type->argument)))
    return error_set(error, "usage: %%%s %s", type->name, type->argument);
  return TRUE;
}

gboolean command_is_valid(const Command *command) { return check_usage(command, NULL); }

gboolean command_prepare(TandemInterpreter *self, const Command *command, GError **error) {
  return check_usage(command, error) && (command_type_named(command->name)->action ||
                                         libraries_load(self->libraries, command->argument, error));
}

gboolean command_run(TandemInterpreter *self, const Source *source, const Command *command,
                     GError **error) {
  const CommandType *type = command_type_named(command->name);
  if (!type->action || (source->flags & TANDEM_DEFINE_ONLY && type->reach != COMMAND_DEFINES))
    return TRUE;
  g_autofree char *subject = g_strconcat(command->name, command->argument, NULL);
  return type->action(self, source, command->line,
                      type == command_for_question() ? g_strstrip(g_strdelimit(subject, "?", ' '))
                                                     : command->argument,
                      error);
}
