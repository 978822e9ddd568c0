#include "offload/commands/statement.h"

gboolean statement_run(TandemInterpreter *self, const Source *source, guint line, gsize indent,
                       const char *before, const char *statement, const char *after) {
  g_autofree char *code = g_strdup_printf("%s\n#line %u\n%*s%s\n#line %u\n;%s\n", before, line,
                                          (int)indent, "", statement, line, after);
  Source unseen = *source;
  unseen.is_unseen = TRUE;
  evaluate_cell(self, &unseen, code, line);
  return self->result.status == TANDEM_OK;
}
