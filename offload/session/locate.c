#include "offload/session/locate.h"

#include "base/ir/lines.h"
#include "offload/session/tools.h"

char *locate_code(TandemInterpreter *self, GBytes *object, guint64 offset) {
  if (compiler_prepare(self->compilers[HOST], NULL) > COMPILER_REPLACED)
    return NULL;
  compiler_ask(self->compilers[HOST], MESSAGE_LOCATE,
               locate_request_encode(&(LocateRequest){.object = object, .offset = offset}));
  g_autoptr(GVariant) reply = compiler_wait(self->compilers[HOST], -1);
  g_autofree const char **places = reply ? g_variant_get_bytestring_array(reply, NULL) : NULL;
  for (const char **place = places; place && *place; place++)
    if (lines_is_users_file(self->tools->ir.library_folders, *place))
      return g_strdup(*place);
  return NULL;
}
