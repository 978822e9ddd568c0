// Binds keys to the editor's commands.
#pragma once
#include "apps/tandem/editor/state.h"

// Makes function keys and modified cursor keys do nothing. Without this, libedit would insert the
// end of each escape sequence that it does not know as text.
void editor_ignore_function_keys(Editor *editor);
// Binds the keys that docs/prompt.md lists.
void editor_bind_keys(Editor *editor);
