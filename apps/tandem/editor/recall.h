// The editor's commands that bring back cells from the history.
#pragma once
#include "apps/tandem/editor/state.h"

// These move to the previous or next cell that starts with what the user had typed.
EditorOutcome key_recall_older(Editor *editor);
EditorOutcome key_recall_newer(Editor *editor);
// Searches the history incrementally. It reads keys itself until the search ends.
EditorOutcome key_search(Editor *editor);
