// The functions of tandem/plugin.h.
#include "offload/session/plugins.h"
#include "offload/api/interpreter.h"
#include "offload/session/call.h"
#include "tandem/plugin.h"

TandemExtension tandem_extension_add(TandemPlugin plugin, TandemSide side, TandemPoint point,
                                     TandemPass pass, void *data) {
  return extensions_add(plugin, side, point, pass, data);
}

bool tandem_extension_remove(TandemExtension extension) { return extensions_remove(extension); }

TandemPlugin tandem_plugin_load(TandemInterpreter *interpreter, const char *path) {
  Session *session = interpreter->session;
  if (!call_begin(session))
    return 0;
  g_autoptr(GError) error = NULL;
  TandemPlugin id = plugins_load(session, path, &error);
  if (error)
    call_fail(session, NULL, "%s", error->message);
  call_end(session);
  return id;
}

bool tandem_plugin_unload(TandemInterpreter *interpreter, TandemPlugin plugin) {
  Session *session = interpreter->session;
  if (!call_begin(session))
    return false;
  g_autoptr(GError) error = NULL;
  if (!plugins_unload(session, plugin, &error))
    call_fail(session, NULL, "%s", error->message);
  return call_end(session)->status == TANDEM_OK;
}
