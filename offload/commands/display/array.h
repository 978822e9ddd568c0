// Reads a user's array as numbers, whatever its type and whichever memory it is in. It is read a
// chunk at a time, so even a large array needs little memory.
#pragma once
#include "offload/commands/display/region.h"
#include "prelude/tandem/display_argument.h"

typedef struct {
  Session *session;
  struct __tandem_argument given;
  Region region;
  char *label, *type; // Sanitised. The label may be NULL.
  // Set by array_set_shape.
  guint64 count, columns, pitch;
} Array;

// Extracts "float" from "const char *signature() [T = float]". The caller frees it.
char *array_type_in(const char *signature);
Array *array_new(Session *session, const struct __tandem_argument *given);
void array_free(Array *array);
// Its label in quotes, or "the data".
char *array_name(const Array *array);
// How many elements its type or allocation says that it has.
gboolean array_extent(const Array *array, guint64 *count, GError **error);
// Treats the array as rows that start `pitch` bytes apart. A pitch of 0 means no gaps. Fails if the
// rows do not fit in the array.
gboolean array_set_shape(Array *array, guint64 rows, guint64 columns, guint64 pitch,
                         GError **error);
// Treats each group of `channels` elements as one element.
gboolean array_group(Array *array, guint64 channels, GError **error);
gboolean array_require_numbers(const Array *array, GError **error);
gboolean array_is_integer(const Array *array);
gsize array_channel_size(const Array *array);

// Consecutive elements. Each has a value for each channel.
typedef struct {
  guint64 first, count;
  guint8 *bytes;
  double *values;
} Chunk;

// How many elements to read at a time.
guint64 array_chunk_length(const Array *array);
void chunk_clear(Chunk *chunk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chunk, chunk_clear)
// Reads the elements after those that the chunk holds, up to `most` of them.
gboolean array_read_next(const Array *array, Chunk *chunk, guint64 most, GError **error);
// The exact value at an index of the chunk. A double would round a 64-bit integer.
long double array_exact(const Array *array, const Chunk *chunk, guint64 value);
// One element as text. The caller frees it.
char *array_format_element(const Array *array, guint64 index, GError **error);
// Formats one of this array's numbers, with up to this many digits unless it is an integer.
char *array_format(const Array *array, long double number, int digits);

typedef struct {
  guint64 finite, nans, infinities;
  long double low, high, sum; // Of the finite values.
} Summary;

void summary_add(Summary *summary, const Array *array, const Chunk *chunk);
// Such as "min 0, max 9, mean 4.5, 2 NaN".
char *summary_describe(const Summary *summary, const Array *array);
// Such as "d: 4 × 4 float in device memory".
char *array_describe(const Array *array, const char *shape);
