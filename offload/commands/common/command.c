#include "offload/commands/common/command.h"

#include "offload/session/call.h"

gboolean command_output(Session *session, char *text) {
  if (text)
    call_report(session, TANDEM_MESSAGE_OUTPUT, "%s", text);
  gboolean has_text = text != NULL;
  g_free(text);
  return has_text;
}
