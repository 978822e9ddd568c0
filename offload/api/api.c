// The entry points of tandem.h that act on a living interpreter.
#include "offload/session/interpreter.h"

#include "base/util/error.h"
#include <stdlib.h>

const char *tandem_version(void) { return TANDEM_VERSION; }

const char *tandem_device_name(const TandemInterpreter *interpreter) {
  return device_name(interpreter->device);
}

const TandemResult *tandem_evaluate(TandemInterpreter *interpreter, const char *code) {
  char name[32];
  g_snprintf(name, sizeof name, "<cell %u>", ++interpreter->cells);
  return tandem_evaluate_at(interpreter, code, name, 1, 0);
}

// The compilers stay where they started, when the program or a cell changes the working folder.
static char *path_for_compilers(const TandemInterpreter *interpreter, const char *path) {
  g_autofree char *current = g_get_current_dir();
  return g_str_equal(current, interpreter->start_folder) ? g_strdup(path)
                                                         : g_canonicalize_filename(path, current);
}

const TandemResult *tandem_evaluate_at(TandemInterpreter *interpreter, const char *code,
                                       const char *name, unsigned line, unsigned flags) {
  if (!call_begin(interpreter))
    return tandem_result(interpreter);
  g_autofree char *directory = path_for_compilers(interpreter, ".");
  evaluate_cell(interpreter, &(Source){name, directory, flags}, code, MAX(line, 1));
  return call_end(interpreter);
}

const TandemResult *tandem_evaluate_file(TandemInterpreter *interpreter, const char *path,
                                         unsigned flags) {
  if (!call_begin(interpreter))
    return tandem_result(interpreter);
  g_autofree char *found = path_for_compilers(interpreter, path);
  evaluate_file(interpreter, found, flags);
  return call_end(interpreter);
}

static gboolean link_name(TandemInterpreter *interpreter, const char *name, gboolean keeps) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  g_ptr_array_add(names, (char *)name);
  return executor_link(interpreter->executor, names, keeps, &error) ||
         call_fail(interpreter, NULL, "%s", error->message);
}

const TandemResult *tandem_run_main(TandemInterpreter *interpreter) {
  if (!call_begin(interpreter))
    return tandem_result(interpreter);
  if (interpreter->main_is_waiting && link_name(interpreter, "main", FALSE)) {
    run_main(interpreter, NULL);
    run_finish(interpreter, NULL);
  }
  return call_end(interpreter);
}

// Only the compiler knows what a source name means, and it may have to instantiate it.
static void *lookup_source_name(TandemInterpreter *interpreter, const char *name) {
  if (!g_regex_match_simple("^[\\w:]+(<[\\w:<>, *&]+>[\\w:]*)?$", name, G_REGEX_DOLLAR_ENDONLY,
                            0)) {
    call_fail(interpreter, NULL, "'%s' is not a name", name);
    return NULL;
  }
  g_autofree char *code = g_strdup_printf("__tandem_look_up(%s);", name);
  return evaluate_address(interpreter, &(Source){"<lookup>", ".", .is_unseen = TRUE}, code, 1);
}

void *tandem_lookup(TandemInterpreter *interpreter, const char *name) {
  if (!call_begin(interpreter))
    return NULL;
  // The name of a variable that has been replaced is still that of the old one's storage.
  const IrDefinition *definition = ir_store_find(interpreter->host_store, name);
  gboolean is_linker_name = g_hash_table_contains(interpreter->mappings, name) ||
                            g_str_has_prefix(name, "_Z") ||
                            (definition && LLVMIsAFunction(definition->value));
  void *address = NULL;
  if (!is_linker_name)
    address = lookup_source_name(interpreter, name);
  else if (link_name(interpreter, name, TRUE))
    address = executor_address(interpreter->executor, name, NULL);
  call_end(interpreter);
  return address;
}

void tandem_map(TandemInterpreter *interpreter, const char *linker_name, void *address) {
  g_hash_table_insert(interpreter->mappings, g_strdup(linker_name), address);
  executor_map(interpreter->executor, linker_name, address);
  if (!interpreter->is_busy)
    executor_refresh(interpreter->executor);
}

void *tandem_emit(TandemInterpreter *interpreter, const char *kernel, TandemFormat format,
                  size_t *size) {
  static const DeviceFormat formats[] = {[TANDEM_FORMAT_PTX] = DEVICE_FORMAT_PTX,
                                         [TANDEM_FORMAT_FATBIN] = DEVICE_FORMAT_FATBIN,
                                         [TANDEM_FORMAT_IR] = DEVICE_FORMAT_IR};
  if (!call_begin(interpreter))
    return NULL;
  g_autoptr(GError) error = NULL;
  g_autoptr(GBytes) code = NULL;
  if ((gsize)format < G_N_ELEMENTS(formats))
    code = device_program_emit(interpreter->program, kernel, formats[format], &error);
  else
    error_set(&error, "%d is not a TandemFormat", (int)format);
  if (!code)
    call_fail(interpreter, NULL, "%s", error->message);
  call_end(interpreter);
  if (!code)
    return NULL;
  *size = g_bytes_get_size(code);
  return memcpy(g_malloc0(*size + 1), g_bytes_get_data(code, NULL), *size);
}
