// tandem::image, which shows numbers as a heat map, or channels as colours.
#include "offload/commands/display/views.h"

#include "base/util/error.h"
#include "offload/commands/display/picture.h"
#include "offload/commands/display/text.h"
#include <math.h>

// A picture with a longer side is reduced.
enum { SHOWN_SIDE = 1024, WRITTEN_SIDE = 8192 };

// The colours run from dark violet to yellow. Their brightness only increases, so the map is
// legible without colour too.
static Color heat_at(double fraction) {
  static const Color stops[] = {
      {68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}};
  double place = fraction * (G_N_ELEMENTS(stops) - 1);
  const Color *from = &stops[MIN((gsize)place, G_N_ELEMENTS(stops) - 2)], *to = from + 1;
  double along = place - (double)(from - stops);
  return (Color){lround(from->red + along * (to->red - from->red)),
                 lround(from->green + along * (to->green - from->green)),
                 lround(from->blue + along * (to->blue - from->blue))};
}

static Color gray_at(double fraction) {
  guint8 level = lround(255 * fraction);
  return (Color){level, level, level};
}

typedef struct {
  Array *array;
  guint64 width, height;
  Color (*color_at)(double fraction); // NULL where the channels are red, green and blue.
  double low, high;
} Image;

// The value that a heat map shows for an element. Two channels are taken as a vector or complex
// number, and give its magnitude.
static double level_of(const double *values, gsize channels) {
  return channels == 2 ? hypot(values[0], values[1]) : values[0];
}

// Reads the data once for its summary, which gives the range unless an option does.
static gboolean find_range(const Request *request, Image *image, Summary *summary, GError **error) {
  const Array *array = image->array;
  gsize channels = array->given.channels;
  double low = INFINITY, high = -INFINITY;
  g_auto(Chunk) chunk = {0};
  while (chunk.first + chunk.count < array->count) {
    if (!array_read_next(array, &chunk, array_chunk_length(array), error))
      return FALSE;
    summary_add(summary, array, &chunk);
    for (gsize i = 0; i < chunk.count; i++)
      for (gsize channel = 0; channel < (image->color_at ? 1 : 3); channel++) {
        double level = level_of(chunk.values + i * channels + channel, channels);
        low = isfinite(level) && level < low ? level : low;
        high = isfinite(level) && level > high ? level : high;
      }
  }
  image->low = low <= high ? low : 0;
  image->high = low <= high ? high : 0;
  gboolean is_bytes = array->given.kind == __tandem_unsigned && array_channel_size(array) == 1;
  // Colour channels are intensities that start at 0. So are bytes, unless they are all 0 or 1.
  if (!image->color_at || (is_bytes && channels == 1 && high > 1)) {
    image->low = 0;
    image->high = fmax(image->high, array_is_integer(array) ? 255 : 1);
  }
  return request_range(request, &image->low, &image->high, error);
}

static double fraction_of(const Image *image, double level) {
  if (image->low == image->high)
    return level > 0 ? 0.5 : 0;
  return CLAMP((level / 2 - image->low / 2) / (image->high / 2 - image->low / 2), 0, 1);
}

typedef struct {
  double fractions[3];
  guint64 count;
  gboolean has_no_value;
} Sum;

static void add_element(const Image *image, Sum *sum, const double *values) {
  for (gsize channel = 0; channel < (image->color_at ? 1 : 3); channel++) {
    double level = level_of(values + channel, image->array->given.channels);
    if (isfinite(level))
      sum->fractions[channel] += fraction_of(image, level);
    else
      sum->has_no_value = TRUE;
  }
  sum->count++;
}

static Color color_of(const Image *image, const Sum *sum) {
  double count = (double)sum->count;
  if (sum->has_no_value)
    return PICTURE_NO_VALUE;
  if (image->color_at)
    return image->color_at(fmin(sum->fractions[0] / count, 1));
  return (Color){lround(255 * sum->fractions[0] / count), lround(255 * sum->fractions[1] / count),
                 lround(255 * sum->fractions[2] / count)};
}

// sums has a zeroed element for each pixel of a row.
static gboolean paint_rows(const Image *image, guint64 step, Sum *sums, Picture *picture,
                           GError **error) {
  const Array *array = image->array;
  Color *row = picture->pixels;
  g_auto(Chunk) chunk = {0};
  for (guint64 y = 0, next = 0; y < image->height; y++) {
    Sum *sum = sums;
    for (guint64 x = 0, stop = step; x < image->width; x++, next++) {
      if (x == stop) {
        sum++;
        stop += step;
      }
      if (next == chunk.count) {
        if (!array_read_next(array, &chunk, array_chunk_length(array), error))
          return FALSE;
        next = 0;
      }
      add_element(image, sum, chunk.values + next * array->given.channels);
    }
    if ((y + 1) % step && y + 1 < image->height)
      continue;
    for (gsize x = 0; x < picture->width; x++) {
      picture->marks_values |= sums[x].has_no_value;
      *row++ = color_of(image, &sums[x]);
      sums[x] = (Sum){0};
    }
  }
  return TRUE;
}

// Each pixel is the mean of a square of elements, `step` on a side.
static gboolean paint(const Image *image, guint64 step, Picture *picture, GError **error) {
  picture->width = (image->width + step - 1) / step;
  picture->height = (image->height + step - 1) / step;
  picture->pixels = g_new0(Color, picture->width * picture->height);
  Sum *sums = g_new0(Sum, picture->width);
  gboolean is_painted = paint_rows(image, step, sums, picture, error);
  g_free(sums);
  return is_painted;
}

static gboolean set_shape(const Request *request, Image *image, GError **error) {
  Array *array = image->array;
  guint64 channels = array->given.channels, pitch = 0;
  if (!array_require_numbers(array, error) ||
      !request_option_count(request, "channels", &channels, error))
    return FALSE;
  if (channels < 1 || channels > 4)
    return error_set(error, "a pixel has from 1 to 4 channels");
  if (!array_group(array, channels, error))
    return FALSE;
  if (request->numbers->len == 2) {
    if (!request_count(request, 0, "width", &image->width, error) ||
        !request_count(request, 1, "height", &image->height, error))
      return FALSE;
  } else if (request->numbers->len == 0 && array->given.columns) {
    if (!array_extent(array, &image->height, error))
      return FALSE;
    image->width = array->given.columns;
    image->height /= image->width;
  } else {
    return error_set(error, "an image needs a width and a height");
  }
  if (image->width == 0 || image->height == 0)
    return error_set(error, "an image of %zu × %zu has no pixels", image->width, image->height);
  return request_option_count(request, "pitch", &pitch, error) &&
         array_set_shape(array, image->height, image->width, pitch, error);
}

static gboolean choose_colors(const Request *request, Image *image, GError **error) {
  const Array *array = image->array;
  g_autofree char *name = request_text(request, "colors");
  if (array->given.channels > 2)
    return !name || error_set(error, "the colours of this image come from its channels");
  gboolean is_gray = name ? g_str_equal(name, "gray") || g_str_equal(name, "grey")
                          : array->given.kind == __tandem_unsigned && array->given.size == 1;
  image->color_at = is_gray ? gray_at : heat_at;
  return !name || is_gray || g_str_equal(name, "heat") ||
         error_set(error, "unknown colours '%s'; choose heat or gray", name);
}

static gboolean is_for_png_file(const Request *request) {
  const struct __tandem_argument *file = request_option(request, "file");
  g_autofree char *path = g_ascii_strdown(file && file->text ? file->text : "", -1);
  return g_str_has_suffix(path, ".png");
}

static gboolean add_picture(Page *page, const Image *image, const Picture *picture,
                            GError **error) {
  Color (*color_at)(double) = image->color_at ? image->color_at : gray_at;
  g_autofree char *low = text_number(image->low, TEXT_DIGITS);
  g_autofree char *high = text_number(image->high, TEXT_DIGITS);
  return picture_add(picture, color_at(0), color_at(1), page, error) &&
         (!image->color_at || image->low == image->high ||
          picture_add_scale(color_at, low, high, page, error));
}

gboolean image_write(Request *request, GError **error) {
  Page *page = &request->page;
  Image image = {.array = request->arrays->pdata[0]};
  Summary summary = {0};
  if (!set_shape(request, &image, error) || !choose_colors(request, &image, error) ||
      !find_range(request, &image, &summary, error))
    return FALSE;
  guint64 side = is_for_png_file(request) ? WRITTEN_SIDE : SHOWN_SIDE;
  guint64 step = (MAX(image.width, image.height) + side - 1) / side;
  g_auto(Picture) picture = {0};
  if (!paint(&image, step, &picture, error))
    return FALSE;
  if (is_for_png_file(request))
    return (page->png = picture_png(&picture, error)) != NULL;

  g_autofree char *shape = g_strdup_printf("%zu × %zu", image.width, image.height);
  g_autofree char *description = array_describe(image.array, shape);
  g_autoptr(GString) caption = g_string_new(description);
  if (image.array->given.channels == 2)
    g_string_append(caption, ", as magnitudes");
  if (step > 1)
    g_string_append_printf(caption, ", reduced %zu times", step);
  page_add_line(page, caption->str);
  if (!add_picture(page, &image, &picture, error))
    return FALSE;
  g_autofree char *figures = summary_describe(&summary, image.array);
  page_add_line(page, figures);
  return TRUE;
}
