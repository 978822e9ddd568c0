#include "offload/session/lookup.h"

#include "offload/session/call.h"
#include "offload/session/evaluate.h"
#include "offload/session/private.h"
#include "offload/session/program.h"

// Only the compiler knows what a source name means, and it may have to instantiate a template.
static void *lookup_source_name(Session *session, const char *name) {
  if (!g_regex_match_simple("^[\\w:]+(<[\\w:<>, *&]+>[\\w:]*)?$", name, G_REGEX_DOLLAR_ENDONLY,
                            0)) {
    call_fail(session, NULL, "'%s' is not a name", name);
    return NULL;
  }
  g_autofree char *code = g_strdup_printf("__tandem_look_up(%s);", name);
  Source source = {.name = "<lookup>", .directory = ".", .is_generated = TRUE};
  return evaluate_address(session, &source, code, 1);
}

void *lookup_address(Session *session, const char *name) {
  // A variable's plain name goes to the compiler. If the variable has been redefined, that linker
  // name still belongs to the storage of the first definition.
  const IrDefinition *definition = ir_store_find(session->program.host_store, name);
  gboolean is_linker_name = g_hash_table_contains(session->mappings, name) ||
                            g_str_has_prefix(name, "_Z") ||
                            (definition && LLVMIsAFunction(definition->value));
  if (!is_linker_name)
    return lookup_source_name(session, name);
  return program_link_name(session, name, TRUE)
             ? executor_address(session->program.executor, name, NULL)
             : NULL;
}

void lookup_map(Session *session, const char *linker_name, void *address) {
  g_hash_table_insert(session->mappings, g_strdup(linker_name), address);
  executor_map(session->program.executor, linker_name, address);
  if (!session->call.is_busy)
    executor_refresh(session->program.executor);
}
