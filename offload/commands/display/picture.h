// Pixels, and their forms: a PNG, a terminal's colour blocks, and shades of text.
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

// What stands for a value that is not finite.
#define PICTURE_NO_VALUE ((Color){255, 0, 255})

void picture_clear(Picture *picture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Picture, picture_clear)
GBytes *picture_png(const Picture *picture, GError **error);
// Adds the picture to each form of the page. Shades of text run between the two colours.
gboolean picture_add(const Picture *picture, Color darkest, Color brightest, Page *page,
                     GError **error);
// Adds a bar of the colours for shares from 0 to 1, between two numbers.
gboolean picture_add_scale(Color (*color_at)(double share), const char *low, const char *high,
                           Page *page, GError **error);
