// Reads source files and lines from debug information, and tells the user's code from libraries'.
#pragma once
#include "base/ir/tools.h"

// The name of a scope's file. The caller frees it.
char *lines_file(LLVMMetadataRef scope);
// Whether a file that a line table names is the user's, and not a library's header. This is the
// only definition of that distinction.
gboolean lines_is_users_file(GStrv library_folders, const char *file);
// Whether the scope, which may be NULL, is in the user's own source.
gboolean lines_is_users(const IrTools *tools, LLVMMetadataRef scope);
// Follows inlined calls outwards, and returns the first location in the user's source. If there is
// none, it returns the innermost location, which is then the most informative.
LLVMMetadataRef lines_users_location(const IrTools *tools, LLVMMetadataRef innermost);
// Gives each instruction that was inlined from a library the location of the user's call.
void lines_charge_to_user(const IrTools *tools, LLVMModuleRef module);
