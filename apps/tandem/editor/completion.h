// The editor's command for the Tab key.
#pragma once
#include "apps/tandem/editor/state.h"

// Indents at the start of a line, and shows the function's signatures after '(' or ','. Anywhere
// else it completes the word before the cursor. A pasted tab is inserted as text.
EditorOutcome key_complete(Editor *editor);
