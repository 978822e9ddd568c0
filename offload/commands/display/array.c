#include "offload/commands/display/array.h"

#include "base/util/error.h"
#include "offload/commands/display/heap.h"
#include "offload/commands/display/text.h"
#include <math.h>

enum { CHUNK_BYTES = 256 << 10 };

char *array_type_in(const char *signature) {
  const char *start = strstr(signature, "[T = ") + strlen("[T = ");
  g_autofree char *type = g_strndup(start, strlen(start) - 1);
  return text_sanitize(type);
}

Array *array_new(Session *session, const struct __tandem_argument *given) {
  Array *array = g_new(Array, 1);
  *array = (Array){.session = session,
                   .given = *given,
                   .region = region_find(session, given->data),
                   .type = array_type_in(given->signature)};
  if (!array->region.size && given->count < 0)
    heap_find(&array->region);
  return array;
}

void array_free(Array *array) {
  g_free(array->label);
  g_free(array->type);
  g_free(array);
}

char *array_name(const Array *array) {
  return array->label ? g_strdup_printf("'%s'", array->label) : g_strdup("the data");
}

static gboolean check_pointer(const Array *array, GError **error) {
  g_autofree char *name = array_name(array);
  char byte = 0;
  if (!array->given.data)
    return error_set(error, "%s is a null pointer", name);
  return array->region.size || region_peek(array->region.address, &byte, 1) ||
         error_set(error, "%s points to %p, which is not allocated, or was freed", name,
                   array->given.data);
}

gboolean array_extent(const Array *array, guint64 *count, GError **error) {
  if (array->given.count >= 0) {
    *count = array->given.count;
    return TRUE;
  }
  if (!check_pointer(array, error))
    return FALSE;
  g_autofree char *name = array_name(array);
  if (!array->region.size || array->region.is_rounded)
    return error_set(error, "the length of %s is not known; give a count", name);
  *count = region_bytes_left(&array->region) / array->given.size;
  return TRUE;
}

gboolean array_set_shape(Array *array, guint64 rows, guint64 columns, guint64 pitch,
                         GError **error) {
  typedef unsigned __int128 Wide;
  const struct __tandem_argument *given = &array->given;
  g_autofree char *name = array_name(array);
  Wide row_bytes = (Wide)columns * given->size;
  if (row_bytes > G_MAXINT64 || (Wide)MAX(row_bytes, pitch) * rows > G_MAXINT64)
    return error_set(error, "no memory holds so many elements");
  if (pitch && pitch < row_bytes)
    return error_set(error, "the pitch, %zu bytes, is less than a row's %zu", pitch,
                     (gsize)row_bytes);
  array->count = rows * columns;
  array->columns = columns;
  array->pitch = pitch ? pitch : (guint64)row_bytes;
  if (array->count == 0)
    return TRUE;
  if (given->count != 0 && !check_pointer(array, error))
    return FALSE;
  guint64 needed = (rows - 1) * array->pitch + (guint64)row_bytes;
  guint64 available = array->region.size ? region_bytes_left(&array->region) : G_MAXUINT64;
  if (given->count >= 0)
    available = MIN(available, given->count * given->size);
  return needed <= available ||
         error_set(error, "%s has %s%zu elements of %s, and %zu would read past its end", name,
                   array->region.is_rounded ? "at most " : "", available / given->size, array->type,
                   (needed + given->size - 1) / given->size);
}

gboolean array_group(Array *array, guint64 channels, GError **error) {
  struct __tandem_argument *given = &array->given;
  if (channels == given->channels)
    return TRUE;
  if (given->channels != 1)
    return error_set(error, "%s has %lu channels, not %zu", array->type, given->channels, channels);
  given->channels = channels;
  given->size *= channels;
  given->count /= given->count < 0 ? 1 : (long)channels;
  given->columns /= (long)channels;
  g_autofree char *single = array->type;
  array->type = g_strdup_printf("%s[%zu]", single, channels);
  return TRUE;
}

gboolean array_require_numbers(const Array *array, GError **error) {
  g_autofree char *name = array_name(array);
  return array->given.kind != __tandem_spelled ||
         error_set(error, "the elements of %s are %s, and not numbers", name, array->type);
}

gboolean array_is_integer(const Array *array) {
  return array->given.kind == __tandem_signed || array->given.kind == __tandem_unsigned;
}

gsize array_channel_size(const Array *array) { return array->given.size / array->given.channels; }

guint64 array_chunk_length(const Array *array) { return MAX(CHUNK_BYTES / array->given.size, 1); }

void chunk_clear(Chunk *chunk) {
  g_aligned_free(chunk->bytes);
  g_free(chunk->values);
}

static void convert(const Array *array, Chunk *chunk) {
  const struct __tandem_argument *given = &array->given;
  gsize size = array_channel_size(array), count = chunk->count * given->channels;
  double *values = chunk->values;
  const void *bytes = chunk->bytes;
#define CONVERT(of_kind, Type)                                                                     \
  if (given->kind == (of_kind) && size == sizeof(Type))                                            \
    for (gsize i = 0; i < count; i++)                                                              \
  values[i] = (double)((const Type *)bytes)[i]
  CONVERT(__tandem_real, float);
  CONVERT(__tandem_real, double);
  CONVERT(__tandem_signed, gint8);
  CONVERT(__tandem_signed, gint16);
  CONVERT(__tandem_signed, gint32);
  CONVERT(__tandem_signed, gint64);
  CONVERT(__tandem_unsigned, guint8);
  CONVERT(__tandem_unsigned, guint16);
  CONVERT(__tandem_unsigned, guint32);
  CONVERT(__tandem_unsigned, guint64);
  for (gsize i = 0; given->kind == __tandem_converted && i < count; i++)
    chunk->values[i] = given->convert(chunk->bytes + i * size);
}

static guint64 offset_of(const Array *array, guint64 index) {
  return index / array->columns * array->pitch + index % array->columns * array->given.size;
}

gboolean array_read_next(const Array *array, Chunk *chunk, guint64 most, GError **error) {
  gsize size = array->given.size;
  if (!chunk->bytes) {
    chunk->bytes = g_aligned_alloc(most, size, REGION_ALIGNMENT);
    chunk->values = g_new0(double, most * array->given.channels);
  }
  chunk->first += chunk->count;
  chunk->count = MIN(most, array->count - chunk->first);
  gboolean has_gaps = array->pitch != array->columns * size;
  for (guint64 done = 0, length = 0; done < chunk->count; done += length) {
    guint64 index = chunk->first + done;
    length = MIN(chunk->count - done, has_gaps ? array->columns - index % array->columns : most);
    if (!region_read(array->session, &array->region, offset_of(array, index),
                     chunk->bytes + done * size, length * size, error))
      return FALSE;
  }
  convert(array, chunk);
  return TRUE;
}

long double array_exact(const Array *array, const Chunk *chunk, guint64 value) {
  if (!array_is_integer(array) || array_channel_size(array) < sizeof(gint64))
    return chunk->values[value];
  if (array->given.kind == __tandem_signed)
    return ((const gint64 *)chunk->bytes)[value];
  return ((const guint64 *)chunk->bytes)[value];
}

char *array_format(const Array *array, long double number, int digits) {
  if (!array_is_integer(array))
    return text_number((double)number, digits);
  return number < 0 ? g_strdup_printf("%" G_GINT64_FORMAT, (gint64)number)
                    : g_strdup_printf("%" G_GUINT64_FORMAT, (guint64)number);
}

// Formats the first element of a chunk.
static char *format_first(const Array *array, const Chunk *chunk) {
  const struct __tandem_argument *given = &array->given;
  if (given->kind == __tandem_spelled) {
    // An object such as a std::string may point into itself, so the original is used unless it is
    // in device memory.
    guint64 original = array->region.address + offset_of(array, chunk->first);
    const void *element = array->region.kind == REGION_DEVICE ? chunk->bytes : (void *)original;
    return text_sanitize(values_format(session_values(array->session), given->spell, element));
  }
  GString *text = g_string_new(given->channels > 1 ? "(" : "");
  for (gsize i = 0; i < given->channels; i++) {
    g_autofree char *number = array_format(array, array_exact(array, chunk, i), TEXT_DIGITS);
    g_string_append_printf(text, "%s%s", i ? ", " : "", number);
  }
  return g_string_free(g_string_append(text, given->channels > 1 ? ")" : ""), FALSE);
}

char *array_format_element(const Array *array, guint64 index, GError **error) {
  Chunk chunk = {.first = index};
  char *text = array_read_next(array, &chunk, 1, error) ? format_first(array, &chunk) : NULL;
  chunk_clear(&chunk);
  return text;
}

// The fast path, which uses plain doubles. It adds nothing, and returns FALSE, unless every value
// is finite and small enough to be exact.
static gboolean add_quickly(Summary *summary, const double *values, gsize count) {
  double low = INFINITY, high = -INFINITY, sum = 0;
  for (gsize i = 0; i < count; i++) {
    low = values[i] < low ? values[i] : low;
    high = values[i] > high ? values[i] : high;
    sum += values[i];
  }
  if (isnan(sum) || MAX(-low, high) >= 0x1p53)
    return FALSE;
  summary->low = summary->finite ? MIN(summary->low, low) : low;
  summary->high = summary->finite ? MAX(summary->high, high) : high;
  summary->sum += sum;
  summary->finite += count;
  return TRUE;
}

void summary_add(Summary *summary, const Array *array, const Chunk *chunk) {
  gsize count = chunk->count * array->given.channels;
  if (add_quickly(summary, chunk->values, count))
    return;
  for (gsize i = 0; i < count; i++) {
    if (!isfinite(chunk->values[i])) {
      ++*(isnan(chunk->values[i]) ? &summary->nans : &summary->infinities);
      continue;
    }
    long double value = array_exact(array, chunk, i);
    summary->low = summary->finite ? MIN(summary->low, value) : value;
    summary->high = summary->finite ? MAX(summary->high, value) : value;
    summary->sum += value;
    summary->finite++;
  }
}

char *summary_describe(const Summary *summary, const Array *array) {
  GString *text = g_string_new(NULL);
  if (summary->finite) {
    g_autofree char *low = array_format(array, summary->low, TEXT_DIGITS);
    g_autofree char *high = array_format(array, summary->high, TEXT_DIGITS);
    g_autofree char *mean = text_number((double)(summary->sum / summary->finite), TEXT_DIGITS);
    g_string_printf(text, "min %s, max %s, mean %s", low, high, mean);
  }
  if (summary->nans)
    g_string_append_printf(text, "%s%zu NaN", text->len ? ", " : "", summary->nans);
  if (summary->infinities)
    g_string_append_printf(text, "%s%zu infinite", text->len ? ", " : "", summary->infinities);
  return g_string_free(text, FALSE);
}

char *array_describe(const Array *array, const char *shape) {
  GString *text = g_string_new(NULL);
  if (array->label)
    g_string_printf(text, "%s: ", array->label);
  g_string_append_printf(text, "%s %s", shape, array->type);
  g_autofree char *place = region_describe(array->session, &array->region);
  if (array->given.data)
    g_string_append_printf(text, " in %s", place);
  return g_string_free(text, FALSE);
}
