// tandem::show, which shows an array as a table. The middle of a large array is left out.
#include "offload/commands/display/views.h"

#include "offload/commands/display/text.h"

enum { MOST_ROWS = 32, MOST_COLUMNS = 32, EDGE_ROWS = 5, LINE_WIDTH = 100, LIST_COLUMNS = 10 };

// Which of `count` rows or columns to show: all, or the two edges and a gap.
typedef struct {
  guint64 count, edge;
} Selection;
#define GAP G_MAXUINT64

static guint64 shown(Selection selection) {
  return selection.edge ? 2 * selection.edge + 1 : selection.count;
}

static guint64 index_at(Selection selection, guint64 place) {
  if (!selection.edge || place < selection.edge)
    return place;
  return place == selection.edge ? GAP : selection.count - (shown(selection) - place);
}

static char *heading(guint64 index, const char *prefix, guint64 scale) {
  return index == GAP ? g_strdup("…") : g_strdup_printf("%s%zu", prefix, index * scale);
}

typedef struct {
  const Array *array;
  gboolean is_list; // It has one dimension, and is folded into rows.
  Selection rows, columns;
} Layout;

static GPtrArray *cells_for(const Layout *layout, GError **error) {
  g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
  guint64 width = layout->columns.count;
  g_ptr_array_add(cells, g_strdup(""));
  for (guint64 x = 0; x < shown(layout->columns); x++)
    g_ptr_array_add(cells, layout->is_list && width == 1
                               ? g_strdup("value")
                               : heading(index_at(layout->columns, x),
                                         layout->is_list && layout->rows.count > 1 ? "+" : "", 1));
  for (guint64 y = 0; y < shown(layout->rows); y++) {
    guint64 row = index_at(layout->rows, y);
    g_ptr_array_add(cells, heading(row, "", layout->is_list ? width : 1));
    for (guint64 x = 0; x < shown(layout->columns); x++) {
      guint64 column = index_at(layout->columns, x);
      char *cell = row == GAP || column == GAP ? g_strdup("…")
                   : row * width + column >= layout->array->count
                       ? g_strdup("")
                       : array_format_element(layout->array, row * width + column, error);
      if (!cell)
        return NULL;
      g_ptr_array_add(cells, cell);
    }
  }
  return g_steal_pointer(&cells);
}

static gsize line_width(const GPtrArray *cells, guint columns) {
  gsize total = 0;
  for (guint column = 0; column < columns; column++) {
    gsize widest = 0;
    for (guint i = column; i < cells->len; i += columns)
      widest = MAX(widest, text_width(cells->pdata[i]));
    total += widest + 2;
  }
  return total;
}

static Selection select_rows(guint64 count) {
  return (Selection){.count = count, .edge = count > MOST_ROWS ? EDGE_ROWS : 0};
}

// Makes the layout narrower, and returns FALSE if it cannot.
static gboolean narrow(Layout *layout) {
  Selection *columns = &layout->columns;
  if (layout->is_list && columns->count > 1) {
    columns->count = columns->count > 5 ? 5 : columns->count > 2 ? 2 : 1;
    layout->rows = select_rows((layout->array->count + columns->count - 1) / columns->count);
    return TRUE;
  }
  // A small matrix is shown whole, even if its lines are long.
  if (columns->count <= LIST_COLUMNS || columns->edge == 1)
    return FALSE;
  columns->edge = columns->edge ? columns->edge - 1 : (columns->count - 2) / 2;
  return TRUE;
}

static gboolean add_table(Page *page, const Array *array, gboolean is_list, GError **error) {
  guint64 width = is_list ? MIN(array->count, LIST_COLUMNS) : array->columns;
  Layout layout = {.array = array,
                   .is_list = is_list,
                   .rows = select_rows((array->count + width - 1) / width),
                   .columns = {.count = width, .edge = width > MOST_COLUMNS ? EDGE_ROWS : 0}};
  while (TRUE) {
    g_autoptr(GPtrArray) cells = cells_for(&layout, error);
    guint columns = shown(layout.columns) + 1;
    if (!cells)
      return FALSE;
    if (line_width(cells, columns) <= LINE_WIDTH || !narrow(&layout)) {
      page_add_table(page, cells, columns);
      return TRUE;
    }
  }
}

static gboolean add_summary(Page *page, const Array *array, GError **error) {
  Summary summary = {0};
  g_auto(Chunk) chunk = {0};
  while (chunk.first + chunk.count < array->count) {
    if (!array_read_next(array, &chunk, array_chunk_length(array), error))
      return FALSE;
    summary_add(&summary, array, &chunk);
  }
  g_autofree char *line = summary_describe(&summary, array);
  page_add_line(page, line);
  return TRUE;
}

gboolean table_write(Request *request, GError **error) {
  Array *array = request->arrays->pdata[0];
  guint given = request->numbers->len;
  gboolean is_list = given == 1 || (given == 0 && !array->given.columns);
  guint64 rows = 1, columns = 0, pitch = 0;
  if (given == 2   ? !request_count(request, 0, "number of rows", &rows, error) ||
                         !request_count(request, 1, "number of columns", &columns, error)
      : given == 1 ? !request_count(request, 0, "count", &columns, error)
                   : !array_extent(array, &columns, error))
    return FALSE;
  if (given == 0 && !is_list) {
    rows = columns / array->given.columns;
    columns = array->given.columns;
  }
  if (!request_option_count(request, "pitch", &pitch, error) ||
      !array_set_shape(array, rows, columns, pitch, error))
    return FALSE;
  g_autofree char *shape =
      is_list ? g_strdup_printf("%zu", columns) : g_strdup_printf("%zu × %zu", rows, columns);
  g_autofree char *caption = array_describe(array, shape);
  page_add_line(&request->page, caption);
  return array->count == 0 ||
         (add_table(&request->page, array, is_list, error) &&
          (array->given.kind == __tandem_spelled || add_summary(&request->page, array, error)));
}
