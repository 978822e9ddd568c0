// Renders pixels as a PNG, as a terminal's coloured blocks, and as characters of varying density.
#pragma once
#include "offload/commands/display/page.h"

typedef struct {
  guint8 red, green, blue;
} Color;

typedef struct {
  gsize width, height;
  Color *pixels;         // Row by row from the top.
  gboolean marks_values; // It has PICTURE_NO_VALUE pixels, which must survive shrinking.
} Picture;

// The colour of a value that is not finite.
#define PICTURE_NO_VALUE ((Color){255, 0, 255})

void picture_clear(Picture *picture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Picture, picture_clear)
GBytes *picture_png(const Picture *picture, GError **error);
// Adds the picture to each form of the page. The two colours are given the lightest and the densest
// character.
gboolean picture_add(const Picture *picture, Color darkest, Color brightest, Page *page,
                     GError **error);
// Adds a bar of the colours for fractions from 0 to 1, between two numbers.
gboolean picture_add_scale(Color (*color_at)(double fraction), const char *low, const char *high,
                           Page *page, GError **error);
