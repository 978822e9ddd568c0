// A user's array as numbers, wherever it is and whatever its type. It is read a piece at a time, so
// looking at it takes little memory however large it is.
#pragma once
#include "offload/commands/display/region.h"
#include "prelude/tandem/display_argument.h"

typedef struct {
  TandemInterpreter *interpreter;
  struct __tandem_argument given;
  Region region;
  char *label, *type; // Fit to show. The label may be NULL.
  // Set by array_set_shape.
  guint64 count, columns, pitch;
} Array;

// "float" from "const char *signature() [T = float]". The caller frees it.
char *array_type_in(const char *signature);
Array *array_new(TandemInterpreter *self, const struct __tandem_argument *given);
void array_free(Array *array);
// Its label in quotes, or "the data".
char *array_name(const Array *array);
// How many elements its type or allocation says that it has.
gboolean array_extent(const Array *array, guint64 *count, GError **error);
// Takes it as rows that start `pitch` bytes apart, or with 0 have no gaps. Fails if they do not
// fit.
gboolean array_set_shape(Array *array, guint64 rows, guint64 columns, guint64 pitch,
                         GError **error);
// Takes each `channels` elements as one.
gboolean array_group(Array *array, guint64 channels, GError **error);
gboolean array_require_numbers(const Array *array, GError **error);
gboolean array_is_integer(const Array *array);
gsize array_channel_size(const Array *array);

// Consecutive elements. Each has a value for each channel.
typedef struct {
  guint64 first, count;
  guint8 *bytes;
  double *values;
} Piece;

// How many elements to read at a time.
guint64 array_piece_length(const Array *array);
void piece_clear(Piece *piece);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Piece, piece_clear)
// Reads the elements after those that the piece holds, up to `most` of them.
gboolean array_read_next(const Array *array, Piece *piece, guint64 most, GError **error);
// A value with no rounding, as a double has for 64-bit integers.
long double array_exact(const Array *array, const Piece *piece, guint64 value);
// One element as text. The caller frees it.
char *array_spell(const Array *array, guint64 index, GError **error);
// One of this array's numbers, with up to this many digits unless it is an integer.
char *array_format(const Array *array, long double number, int digits);

typedef struct {
  guint64 finite, nans, infinities;
  long double low, high, sum; // Of the finite values.
} Summary;

void summary_add(Summary *summary, const Array *array, const Piece *piece);
// Such as "min 0, max 9, mean 4.5, 2 NaN".
char *summary_describe(const Summary *summary, const Array *array);
// Such as "d: 4 × 4 float in device memory".
char *array_describe(const Array *array, const char *shape);
