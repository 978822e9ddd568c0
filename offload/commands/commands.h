// What a %command is. Each group of them is a table, ended by an entry with no name.
#pragma once
#include "offload/session/interpreter.h"

typedef enum {
  COMMAND_IN_PLACE,  // It runs between the statements around it, which are compiled together.
  COMMAND_ENDS_PART, // The code after it is compiled afterwards. It may compile code of its own.
  COMMAND_DEFINES,   // The same, and it runs even where a cell is only defined.
} CommandReach;

typedef struct {
  const char *name;
  // In brackets if it may be left out. Completion goes by its words: FILE, LIBRARY, KERNEL
  // and COMMAND are those, a word in lower case is itself, and any other is code.
  const char *argument;
  const char *help;
  // Returns FALSE with an error, or with none if it has reported the failure itself.
  gboolean (*action)(TandemInterpreter *self, const Source *source, guint line,
                     const char *argument, GError **error);
  CommandReach reach;
  const char *details; // More for `%help NAME`, or NULL.
} CommandType;

#define ACTION(name)                                                                               \
  static gboolean name(TandemInterpreter *self, G_GNUC_UNUSED const Source *source,                \
                       G_GNUC_UNUSED guint line, G_GNUC_UNUSED const char *argument,               \
                       G_GNUC_UNUSED GError **error)

// Prints and frees text, and says whether there was any.
gboolean command_say(TandemInterpreter *self, char *text);

// Every %command, in the order of %help.
GPtrArray *command_types(void);
// NULL if there is none. Whatever starts or ends with '?' is a question about a name.
const CommandType *command_type_named(const char *name);

// editor/help.c
char *command_help(const CommandType *type);
gboolean command_refuse_unknown(const char *name, GError **error);
const CommandType *command_for_question(void);

extern const CommandType help_commands[], display_commands[], timing_commands[], insight_commands[],
    code_commands[];
