// Thrust, CUB and libcu++ take seconds to parse. A first cell that opens with them is given to new
// compilers, whose precompiled prelude has those includes in it. The checkpoints stay as they were,
// so failing, %undo and %reset take the includes back like any others.
#include "offload/session/interpreter.h"

#include "offload/cells/library_includes.h"
#include "offload/compiler/setup.h"

static gboolean has_succeeded(TandemInterpreter *self, int side) {
  g_autoptr(GVariant) reply = compile_wait(self, side);
  return step_reply_decode(reply).succeeded;
}

void head_start_take(TandemInterpreter *self, const char *code) {
  if (!self->toolkit || self->history.length > 0 || self->has_permanent)
    return;
  const char *const *arguments = self->options->compiler_arguments;
  g_autofree char *includes = library_includes_of(code, arguments);
  if (!includes)
    return;
  gboolean succeeded = TRUE;
  for (int side = 0; side < SIDES; side++) {
    Compiler *compiler = self->compilers[side];
    succeeded &= compiler_start_afresh(compiler, NULL);
    compiler_ask(
        compiler, MESSAGE_CREATE_INSTANCE,
        setup_start_message(side == DEVICE, self->device, self->toolkit, arguments, includes));
    compiler_ask(compiler, MESSAGE_BEGIN_ACTION, NULL);
    compiler_ask(compiler, MESSAGE_CREATE_PARSER, NULL);
  }
  for (int reply = 0; succeeded && reply < 3 * SIDES; reply++)
    succeeded = has_succeeded(self, reply % SIDES);
  // The cell is then compiled in the ordinary way, which reports whatever was wrong.
  if (!succeeded)
    compile_go_back(self, 0);
}
