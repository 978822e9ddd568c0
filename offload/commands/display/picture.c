#include "offload/commands/display/picture.h"

#include "base/util/error.h"
#include <math.h>
#include <png.h>

// A terminal's cell is about twice as high as it is wide, and so holds two pixels.
enum { TERMINAL_WIDTH = 72, TERMINAL_HEIGHT = 48 };
// A small picture is enlarged to about this many pixels, since a browser would blur it.
enum { NOTEBOOK_SIDE = 384 };

#define SHADES ".:-=+*#%@"

void picture_clear(Picture *picture) { g_free(picture->pixels); }

static gboolean has_no_value(Color color) {
  return !memcmp(&color, &PICTURE_NO_VALUE, sizeof color);
}

static Color mean_of(const Picture *picture, gsize left, gsize right, gsize top, gsize bottom) {
  gsize red = 0, green = 0, blue = 0, count = (right - left) * (bottom - top);
  for (gsize y = top; y < bottom; y++)
    for (gsize x = left; x < right; x++) {
      Color color = picture->pixels[y * picture->width + x];
      if (picture->marks_values && has_no_value(color))
        return color;
      red += color.red;
      green += color.green;
      blue += color.blue;
    }
  return (Color){red / count, green / count, blue / count};
}

static Picture resize(const Picture *picture, gsize width, gsize height) {
  Picture resized = {.width = width,
                     .height = height,
                     .pixels = g_new(Color, width * height),
                     .marks_values = picture->marks_values};
  for (gsize y = 0; y < height; y++)
    for (gsize x = 0; x < width; x++) {
      gsize left = x * picture->width / width, right = (x + 1) * picture->width / width;
      gsize top = y * picture->height / height, bottom = (y + 1) * picture->height / height;
      resized.pixels[y * width + x] =
          mean_of(picture, left, MAX(right, left + 1), top, MAX(bottom, top + 1));
    }
  return resized;
}

// Enlarges only by a whole number, so that all pixels stay the same size.
static Picture fit(const Picture *picture, gsize width, gsize height, double most) {
  double scale =
      fmin((double)width / (double)picture->width, (double)height / (double)picture->height);
  scale = scale >= 1 ? fmin(floor(scale), most) : scale;
  return resize(picture, MAX(lround((double)picture->width * scale), 1),
                MAX(lround((double)picture->height * scale), 1));
}

GBytes *picture_png(const Picture *picture, GError **error) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = picture->width,
                     .height = picture->height,
                     .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  g_autofree void *png = g_malloc(size);
  if (png_image_write_to_memory(&image, png, &size, FALSE, picture->pixels, 0, NULL))
    return g_bytes_new(png, size);
  error_set(error, "cannot make a PNG: %s", image.message);
  return NULL;
}

static void append_blocks(GString *to, const Picture *picture) {
  for (gsize y = 0; y < picture->height; y += 2) {
    for (gsize x = 0; x < picture->width; x++) {
      const Color *upper = &picture->pixels[y * picture->width + x];
      g_string_append_printf(to, "\033[38;2;%d;%d;%d", upper->red, upper->green, upper->blue);
      if (y + 1 < picture->height) {
        const Color *lower = upper + picture->width;
        g_string_append_printf(to, ";48;2;%d;%d;%d", lower->red, lower->green, lower->blue);
      }
      g_string_append(to, "m▀");
    }
    g_string_append(to, "\033[0m\n");
  }
}

static double brightness(Color color) {
  return 0.299 * color.red + 0.587 * color.green + 0.114 * color.blue;
}

static void append_shades(GString *to, const Picture *picture, Color darkest, Color brightest) {
  static const char shades[] = SHADES;
  const int last = sizeof shades - 2;
  for (gsize y = 0; y < picture->height; y++) {
    for (gsize x = 0; x < picture->width; x++) {
      Color color = picture->pixels[y * picture->width + x];
      long shade = lround(last * (brightness(color) - brightness(darkest)) /
                          (brightness(brightest) - brightness(darkest)));
      gboolean is_marked = picture->marks_values && has_no_value(color);
      g_string_append_c(to, is_marked ? '?' : shades[CLAMP(shade, 0, last)]);
    }
    g_string_append_c(to, '\n');
  }
}

static void append_image(GString *html, GBytes *png, const char *description) {
  g_autofree char *data = g_base64_encode(g_bytes_get_data(png, NULL), g_bytes_get_size(png));
  g_string_append_printf(html, "<img alt=\"%s\" src=\"data:image/png;base64,%s\">", description,
                         data);
}

gboolean picture_add(const Picture *picture, Color darkest, Color brightest, Page *page,
                     GError **error) {
  gsize side = MAX(picture->width, picture->height);
  gsize scale = MAX(NOTEBOOK_SIDE / side, 1);
  g_auto(Picture) large = resize(picture, picture->width * scale, picture->height * scale);
  if (!(page->png = picture_png(&large, error)))
    return FALSE;
  g_string_append(page->html, "<div>");
  append_image(page->html, page->png, "image");
  g_string_append(page->html, "</div>\n");
  g_auto(Picture) small = fit(picture, TERMINAL_WIDTH, TERMINAL_HEIGHT, side > 16 ? 1 : 2);
  append_blocks(page->terminal, &small);
  g_auto(Picture) half_height = resize(&small, small.width, (small.height + 1) / 2);
  append_shades(page->text, &half_height, darkest, brightest);
  return TRUE;
}

gboolean picture_add_scale(Color (*color_at)(double fraction), const char *low, const char *high,
                           Page *page, GError **error) {
  enum { WIDTH = 160, HEIGHT = 12, CELLS = 24 };
  g_auto(Picture)
      bar = {.width = WIDTH, .height = HEIGHT, .pixels = g_new(Color, (gsize)WIDTH * HEIGHT)};
  for (gsize i = 0; i < bar.width * bar.height; i++)
    bar.pixels[i] = color_at((double)(i % WIDTH) / (WIDTH - 1));
  g_autoptr(GBytes) png = picture_png(&bar, error);
  if (!png)
    return FALSE;
  g_string_append_printf(page->html, "<div>%s ", low);
  append_image(page->html, png, "to");
  g_string_append_printf(page->html, " %s</div>\n", high);
  g_string_append_printf(page->text, "%s %s %s\n", low, SHADES, high);
  g_string_append_printf(page->terminal, "%s ", low);
  for (int i = 0; i < CELLS; i++) {
    Color color = color_at((double)i / (CELLS - 1));
    g_string_append_printf(page->terminal, "\033[38;2;%d;%d;%dm█", color.red, color.green,
                           color.blue);
  }
  g_string_append_printf(page->terminal, "\033[0m %s\n", high);
  return TRUE;
}
