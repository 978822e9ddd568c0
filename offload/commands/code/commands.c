// The commands that show, change and export generated code.
#include "offload/commands/commands.h"

#include "device/program/code.h"
#include "offload/commands/code/annotate.h"
#include "offload/commands/code/export.h"
#include "offload/commands/code/info.h"
#include "offload/session/tools.h"

typedef char *(*Annotator)(TandemInterpreter *self, LLVMModuleRef module, GError **error);

static gboolean show(TandemInterpreter *self, const char *kernel, Annotator annotate,
                     GError **error) {
  g_auto(LLVMContextRef) context = ir_context_new();
  g_auto(LLVMModuleRef) module =
      device_program_module(self->program, kernel, DEVICE_VIEW_LINES, context, error);
  return module && command_say(self, annotate(self, module, error));
}

ACTION(export) { return export_definitions(self, argument, error); }

ACTION(info) { return info_say(self, argument, error); }

ACTION(ir) { return show(self, argument, annotate_ir, error); }

ACTION(plugin) {
  if (!*argument)
    return command_say(self, plugins_describe(self));
  self->result.changed_definitions = TRUE;
  return plugins_load(self, argument, error) != 0;
}

ACTION(ptx) { return show(self, argument, annotate_ptx, error); }

ACTION(sass) { return show(self, argument, annotate_sass, error); }

ACTION(unplug) {
  self->result.changed_definitions = TRUE;
  return plugins_unload_path(self, argument, error);
}

const CommandType code_commands[] = {
    {"export", "FILE", "Write the live definitions as code for other programs", export,
     COMMAND_ENDS_PART,
     "FILE's extension chooses: .ptx, .fatbin, .cubin, .ll or .bc for device code, and .o or .so\n"
     "for host and device code that a program links with libcudart."},
    {"info", "KERNEL", "Give a kernel's engine, registers, spills, shared memory and occupancy",
     info, COMMAND_IN_PLACE,
     "%info KERNEL THREADS [BYTES] gives the occupancy of one block size, with that much dynamic\n"
     "shared memory. A figure that differs from the last definition's has the old one beside it."},
    {"ir", "KERNEL", "Print a kernel's optimised LLVM IR, with source lines", ir},
    {"plugin", "[LIBRARY]", "Load a pass plugin, or list those that are loaded", plugin,
     COMMAND_DEFINES, "Loading one again unloads it first. Earlier code is built again with it."},
    {"ptx", "KERNEL", "Print a kernel's PTX, with source lines", ptx},
    {"sass", "KERNEL", "Print a kernel's GPU machine code, with source lines", sass,
     COMMAND_IN_PLACE, "It needs NVIDIA's ptxas and nvdisasm, but no GPU."},
    {"unplug", "LIBRARY", "Unload a pass plugin", unplug, COMMAND_DEFINES},
    {NULL},
};
