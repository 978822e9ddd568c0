// Copies of TandemOptions that own their strings and lists.
#pragma once
#include "tandem/tandem.h"
#include <glib.h>

TandemOptions *options_copy(const TandemOptions *options);
void options_free(TandemOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TandemOptions, options_free)
// Adds prefix and value, as one word, to one of the lists in a copy.
void options_append(const char *const **list, const char *prefix, const char *value);
