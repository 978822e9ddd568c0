#include "offload/session/locate.h"

#include "base/ir/lines.h"
#include "offload/compiler/payloads.h"
#include "offload/session/private.h"

char *locate_code(Session *session, GBytes *object, guint64 offset) {
  if (compiler_prepare(session->compilers.sides[HOST], NULL) > COMPILER_REPLACED)
    return NULL;
  compiler_ask(session->compilers.sides[HOST], MESSAGE_LOCATE,
               locate_request_encode(&(LocateRequest){.object = object, .offset = offset}));
  g_autoptr(GVariant) reply = compiler_wait(session->compilers.sides[HOST], -1);
  g_autofree const char **places = reply ? g_variant_get_bytestring_array(reply, NULL) : NULL;
  for (const char **place = places; place && *place; place++)
    if (lines_is_users_file(session->tools.ir.library_folders, *place))
      return g_strdup(*place);
  return NULL;
}
