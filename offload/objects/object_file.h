// Makes the object file that tandem-nvcc writes for a CUDA file: machine code for the host, the
// embedded device code, a constructor that registers it, and the imports of the runtime API.
#pragma once
#include "offload/objects/translation.h"
#include "tandem/module.h"

typedef struct {
  const TranslationSettings *translation;
  guint next_capability; // As EmbeddedCode has it.
  int level;

  // The rest is for a module of tandem/module.h, which may have C and C++ files too.
  // It is built again at each edit. So unless the user's own host code has a loop, it is not
  // optimised, and its inline functions get no sections of their own, which are slow to link.
  gboolean is_for_module;
  // If set, the functions to import, in place of the whole runtime API, as a regular expression.
  const char *imports;
  const TandemHook *hooks;
  gsize hook_count;
} ObjectFileSettings;

GBytes *object_file_build(const Translation *file, const ObjectFileSettings *settings,
                          GError **error);
