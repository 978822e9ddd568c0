#include "offload/session/tools.h"

#include "base/jit/announce.h"
#include "base/jit/outlines.h"
#include "device/program/code.h"
#include "offload/compiler/setup.h"

static gboolean has_argument(TandemInterpreter *self, const char *pattern) {
  for (const char *const *word = self->options->compiler_arguments; word && *word; word++)
    if (g_regex_match_simple(pattern, *word, G_REGEX_RAW, 0))
      return TRUE;
  return FALSE;
}

// The folders that Clang takes system headers from.
static GStrv library_folders(const char *toolkit, const char *const *arguments) {
  g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
  g_autofree char *own = setup_resource("");
  g_autofree char *inside = g_strconcat(own, "/", NULL);
  // Clang finds the C++ library by a path that starts from its own.
  g_strv_builder_add_many(folders, inside, "/usr/bin/../", "/usr/include/", "/usr/lib/",
                          "/usr/lib64/", "/usr/local/include/", NULL);
  g_autofree char *include = toolkit ? g_strconcat(toolkit, "/include/", NULL) : NULL;
  if (include)
    g_strv_builder_add(folders, include);
  for (; arguments && *arguments; arguments++) {
    if (!g_str_has_prefix(*arguments, "-isystem"))
      continue;
    const char *joined = *arguments + strlen("-isystem");
    g_autofree char *folder =
        g_build_filename(*joined || !arguments[1] ? joined : arguments[1], "/", NULL);
    g_strv_builder_add(folders, folder);
  }
  return g_strv_builder_end(folders);
}

static gboolean start_debugging(TandemInterpreter *self, GError **error) {
  g_autofree char *library = setup_resource("debugger.so");
  self->tools->tells_gdb = announce_to_gdb_begin(library, error);
  if (!self->tools->tells_gdb)
    return FALSE;
  self->tools->ir.outlines = outlines_new();
  self->tools->ir.cell_folder = sources_keep_on_disk(self->sources, error);
  return self->tools->ir.cell_folder != NULL;
}

gboolean code_tools_start(TandemInterpreter *self, const TandemOptions *options, GError **error) {
  CodeTools *tools = self->tools = g_new0(CodeTools, 1);
  tools->ir =
      (IrTools){extensions_new(), library_folders(self->toolkit, options->compiler_arguments)};
  if (has_argument(self, SETUP_DEBUG_PATTERN) && !start_debugging(self, error))
    return FALSE;
  if (options->perf && !announce_to_perf_begin(error))
    return FALSE;
  tools->tells_perf = options->perf;
  for (const char *const *path = options->plugins; path && *path; path++)
    if (!plugins_load(self, *path, error))
      return FALSE;
  return TRUE;
}

void code_tools_attach(TandemInterpreter *self) {
  // An optimiser takes away the variables and lines that -g was given for. PTX is not affected,
  // since GDB cannot stop in it.
  gboolean is_plain = self->tools->tells_gdb && !has_argument(self, "^-O");
  executor_use_tools(self->executor, &self->tools->ir, is_plain ? 0 : self->level);
  device_program_use_tools(self->program, &self->tools->ir);
}

void code_tools_free(TandemInterpreter *self) {
  CodeTools *tools = g_steal_pointer(&self->tools);
  if (!tools)
    return;
  g_clear_pointer(&tools->ir.outlines, outlines_free);
  if (tools->tells_gdb)
    announce_to_gdb_end();
  if (tools->tells_perf)
    announce_to_perf_end();
  extensions_free(tools->ir.extensions);
  g_strfreev(tools->ir.library_folders);
  g_free(tools);
}
