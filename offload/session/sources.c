#include "offload/session/sources.h"

#include "base/util/scratch.h"
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// The text of one cell, or of a whole file.
typedef struct {
  guint first, end; // Its first line, and the line after its last.
  char *text;
  GPtrArray *starts; // The start of each line. It is NULL until a line is asked for.
} Segment;

typedef struct {
  GPtrArray *segments; // Oldest first.
  guint end;
} Text;

struct Sources {
  GHashTable *cells; // Name → Text.
  GHashTable *files; // The same, for the files that were read since the last cell.
  Scratch *folder;
};

static void segment_free(Segment *segment) {
  g_clear_pointer(&segment->starts, g_ptr_array_unref);
  g_free(segment->text);
  g_free(segment);
}

static void text_free(Text *text) {
  g_ptr_array_unref(text->segments);
  g_free(text);
}

static GHashTable *texts_new(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)text_free);
}

static Text *add_text(GHashTable *texts, const char *name) {
  Text *text = g_new(Text, 1);
  *text =
      (Text){.segments = g_ptr_array_new_with_free_func((GDestroyNotify)segment_free), .end = 1};
  g_hash_table_insert(texts, g_strdup(name), text);
  return text;
}

Sources *sources_new(void) {
  Sources *sources = g_new(Sources, 1);
  *sources = (Sources){.cells = texts_new(), .files = texts_new()};
  return sources;
}

void sources_free(Sources *sources) {
  g_hash_table_unref(sources->cells);
  g_hash_table_unref(sources->files);
  g_clear_pointer(&sources->folder, scratch_free);
  g_free(sources);
}

const char *sources_keep_on_disk(Sources *sources, GError **error) {
  sources->folder = scratch_new(error);
  return sources->folder ? scratch_path(sources->folder, NULL) : NULL;
}

static char *next_line(char *line) {
  while (*line && *line != '\r' && *line != '\n')
    line++;
  return line + (line[0] == '\r' && line[1] == '\n' ? 2 : *line != '\0');
}

static void add_segment(Text *text, guint line, const char *content) {
  if (g_str_has_prefix(content, BYTE_ORDER_MARK))
    content += strlen(BYTE_ORDER_MARK);
  Segment *segment = g_new(Segment, 1);
  *segment = (Segment){.first = line, .end = line, .text = g_strdup(content)};
  for (char *start = segment->text; *start; start = next_line(start))
    segment->end++;
  for (guint i = line < text->end ? text->segments->len : 0; i-- > 0;) {
    const Segment *old = text->segments->pdata[i];
    if (old->first >= segment->first && old->end <= segment->end)
      g_ptr_array_remove_index(text->segments, i);
  }
  g_ptr_array_add(text->segments, segment);
  text->end = MAX(text->end, segment->end);
}

static char *copy_line(Segment *segment, guint line) {
  if (!segment->starts) {
    segment->starts = g_ptr_array_new();
    for (char *start = segment->text; *start; start = next_line(start))
      g_ptr_array_add(segment->starts, start);
  }
  const char *start = segment->starts->pdata[line - segment->first];
  return g_strndup(start, strcspn(start, "\r\n"));
}

static char *find_line(Text *text, guint line) {
  for (guint i = text->segments->len; i-- > 0;) {
    Segment *segment = text->segments->pdata[i];
    if (line >= segment->first && line < segment->end)
      return copy_line(segment, line);
  }
  return NULL;
}

// A failure is ignored. It means only that the debugger cannot list the source, which the debugger
// reports.
static void write_lines(Text *text, const char *path, guint first) {
  FILE *file = fopen(path, first > 1 ? "ae" : "we");
  if (!file)
    return;
  for (guint line = first; line < text->end; line++) {
    g_autofree char *content = find_line(text, line);
    fprintf(file, "%s\n", content ? content : "");
  }
  fclose(file);
}

void sources_add(Sources *sources, const char *name, guint line, const char *cell) {
  g_hash_table_remove_all(sources->files);
  Text *text = g_hash_table_lookup(sources->cells, name);
  if (!text)
    text = add_text(sources->cells, name);
  guint unwritten = line >= text->end ? text->end : 1;
  add_segment(text, line, cell);
  if (sources->folder && !strchr(name, '/') && !g_file_test(name, G_FILE_TEST_EXISTS))
    write_lines(text, scratch_path(sources->folder, name), unwritten);
}

char *sources_line(Sources *sources, const char *name, guint line) {
  Text *text = g_hash_table_lookup(sources->cells, name);
  if (!text && !(text = g_hash_table_lookup(sources->files, name))) {
    text = add_text(sources->files, name);
    g_autofree char *content = NULL;
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR) &&
        g_file_get_contents(name, &content, NULL, NULL))
      add_segment(text, 1, content);
  }
  return find_line(text, line);
}
