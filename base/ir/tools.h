// What the user has asked to have done to code as it is built. Zero asks for nothing.
#pragma once
#include "base/ir/extensions.h"

typedef struct {
  Extensions *extensions;
  GStrv library_folders;     // Of the headers that are not the user's own.
  const char *cell_folder;   // Under -g, where the text of cells is kept. Otherwise NULL.
  struct Outlines *outlines; // Under -g, for the cells' own code.
} IrTools;
