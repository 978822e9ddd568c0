#include "offload/commands/common/statement.h"

#include "offload/session/call.h"
#include "offload/session/evaluate.h"

gboolean statement_run(Session *session, const Source *source, guint line, gsize indent,
                       const char *before, const char *statement, const char *after) {
  g_autofree char *code = g_strdup_printf("%s\n#line %u\n%*s%s\n#line %u\n;%s\n", before, line,
                                          (int)indent, "", statement, line, after);
  Source generated = *source;
  generated.is_generated = TRUE;
  evaluate_cell(session, &generated, code, line);
  return call_status(session) == TANDEM_OK;
}
