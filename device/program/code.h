// The device program's code, for the user to read, change or take away. It is built as for a launch
// on a GPU, except that its variables stay defined in it.
#pragma once
#include "base/ir/tools.h"
#include "device/program/program.h"

// What the tools point to outlives the program.
void device_program_use_tools(DeviceProgram *program, const IrTools *tools);
// Says that the extensions have changed, so that kernels are built again.
void device_program_note_extensions(DeviceProgram *program);

// The linker names of the kernels that a name matches, as for device_program_emit.
GPtrArray *device_program_match(DeviceProgram *program, const char *kernel, GError **error);
// The linker names of the instances of the user's kernel templates.
GPtrArray *device_program_instances(DeviceProgram *program);

typedef enum {
  DEVICE_VIEW_PLAIN,
  DEVICE_VIEW_LINES,   // Each instruction has the line of the user's that it comes from.
  DEVICE_VIEW_EARLIER, // As it was before the last cell that changed it. Fails if that is gone.
} DeviceView;

// The optimised module of the kernels that a name matches, or with NULL of all.
LLVMModuleRef device_program_module(DeviceProgram *program, const char *kernel, DeviceView view,
                                    LLVMContextRef context, GError **error);
GBytes *device_program_generate(DeviceProgram *program, LLVMModuleRef module, DeviceFormat format,
                                GError **error);
