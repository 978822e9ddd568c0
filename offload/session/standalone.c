#include "offload/session/standalone.h"

#include "base/util/error.h"
#include "offload/session/call.h"
#include "offload/session/compile.h"
#include "offload/session/lifecycle.h"
#include "offload/session/private.h"

struct Standalone {
  Session *session; // Only its compilers are used.
  int interrupt;    // The eventfd of the session that it was made for.
};

Standalone *standalone_new(Session *session, GError **error) {
  TandemOptions options = {.device = "cpu",
                           .arch = device_arch(session->device),
                           .cuda_path = session->toolkit ? session->toolkit : "none",
                           .compiler_arguments = session->options->compiler_arguments};
  Session *own = lifecycle_create(&options, session->hooks, error);
  if (!own)
    return NULL;
  Standalone *standalone = g_new(Standalone, 1);
  *standalone = (Standalone){.session = own, .interrupt = session->call.interrupt};
  return standalone;
}

void standalone_free(Standalone *standalone) {
  lifecycle_destroy(standalone->session);
  g_free(standalone);
}

gboolean standalone_compile(Standalone *standalone, const char *name, const char *text,
                            CompiledCell *code[SIDES], GError **error) {
  Session *session = standalone->session;
  g_autoptr(GString) copy = g_string_new(text);
  Source source = {.name = name, .directory = ".", .flags = TANDEM_DEFINE_ONLY};
  Part part = {.line = 1, .code = copy, .has_code = TRUE};
  int own_interrupt = session->call.interrupt;
  session->call.interrupt = standalone->interrupt;
  call_begin_attempt(session);
  gboolean is_compiled =
      compile_part(session, &source, &part, NULL, code, &(CompilerArrayBound){0});
  g_autofree char *diagnostics = call_end_attempt(session);
  session->call.interrupt = own_interrupt;
  return is_compiled || error_set(error, "%s", g_strchomp(diagnostics));
}
