// Finds the user's source lines in debug information.
#include "base/ir/lines.h"

#include <llvm-c/DebugInfo.h>

char *lines_file(LLVMMetadataRef scope) {
  LLVMMetadataRef file = LLVMDIScopeGetFile(scope);
  unsigned length = 0;
  const char *name = file ? LLVMDIFileGetFilename(file, &length) : NULL;
  return g_strndup(name ? name : "", length);
}

gboolean lines_is_users_file(GStrv library_folders, const char *file) {
  for (char **folder = library_folders; folder && *folder; folder++)
    if (g_str_has_prefix(file, *folder))
      return FALSE;
  return TRUE;
}

gboolean lines_is_users(const IrTools *tools, LLVMMetadataRef scope) {
  g_autofree char *file = scope ? lines_file(scope) : NULL;
  return file && lines_is_users_file(tools->library_folders, file);
}

LLVMMetadataRef lines_users_location(const IrTools *tools, LLVMMetadataRef innermost) {
  for (LLVMMetadataRef location = innermost; location;
       location = LLVMDILocationGetInlinedAt(location))
    if (lines_is_users(tools, LLVMDILocationGetScope(location)))
      return location;
  return innermost;
}

void lines_charge_to_user(const IrTools *tools, LLVMModuleRef module) {
  IR_EACH_FUNCTION (function, module)
    IR_EACH_INSTRUCTION_OF (instruction, function)
      LLVMInstructionSetDebugLoc(
          instruction, lines_users_location(tools, LLVMInstructionGetDebugLoc(instruction)));
}
