// Source lines, as a module's debug information gives them.
#pragma once
#include "base/ir/tools.h"

// The name of a scope's file. The caller frees it.
char *lines_file(LLVMMetadataRef scope);
// Whether a file that a line table names is the user's own. Every such test comes here.
gboolean lines_is_users_file(GStrv library_folders, const char *file);
// Whether the scope, which may be NULL, is in the user's own source.
gboolean lines_is_users(const IrTools *tools, LLVMMetadataRef scope);
// Follows inlined calls outwards to the user's own line. In code that is all a library's, that
// library's own line says most, so the location is returned as it is.
LLVMMetadataRef lines_users_location(const IrTools *tools, LLVMMetadataRef innermost);
// Gives what was inlined from a library the line of the user's call.
void lines_charge_to_user(const IrTools *tools, LLVMModuleRef module);
