#include "offload/commands/display/request.h"

#include "base/util/error.h"
#include "host/guard/guard.h"
#include "offload/commands/display/display.h"
#include "offload/commands/display/text.h"
#include "offload/session/await.h"
#include <math.h>

typedef struct {
  const char *name, *arguments;
  gboolean (*write)(Request *request, GError **error);
  guint least_arrays, most_arrays, most_numbers;
  const char *options; // Beside those that all take.
} View;

static const View views[] = {
    {"show", "data, and then a count, or rows and columns", table_write, 1, 1, 2, " pitch "},
    {"image", "data, a width and a height", image_write, 1, 1, 2, " pitch range channels colors "},
    {"plot", "one array or more, and then a count", plot_write, 1, G_MAXUINT, 1,
     " x range xlabel ylabel logscale "},
    {"compare", "two arrays, and then a count and a tolerance", compare_write, 2, 2, 2,
     " rtol atol "},
};

const struct __tandem_argument *request_option(const Request *request, const char *name) {
  for (guint i = request->options->len; i-- > 0;) {
    const struct __tandem_argument *option = request->options->pdata[i];
    if (g_str_equal(option->option, name))
      return option;
  }
  return NULL;
}

char *request_text(const Request *request, const char *name) {
  const struct __tandem_argument *option = request_option(request, name);
  return option && option->text ? text_clean(option->text) : NULL;
}

static gboolean to_count(double number, const char *what, guint64 *count, GError **error) {
  g_autofree char *given = text_number(number, 17);
  if (!(number >= 0 && number < 0x1p63 && number == floor(number)))
    return error_set(error, "the %s cannot be %s", what, given);
  *count = (guint64)number;
  return TRUE;
}

gboolean request_count(const Request *request, guint position, const char *what, guint64 *count,
                       GError **error) {
  return to_count(g_array_index(request->numbers, double, position), what, count, error);
}

gboolean request_option_count(const Request *request, const char *name, guint64 *count,
                              GError **error) {
  const struct __tandem_argument *option = request_option(request, name);
  return !option || to_count(option->numbers[0], name, count, error);
}

gboolean request_range(const Request *request, double *low, double *high, GError **error) {
  const struct __tandem_argument *range = request_option(request, "range");
  if (!range)
    return TRUE;
  *low = range->numbers[0];
  *high = range->numbers[1];
  return (isfinite(*low) && isfinite(*high) && *low < *high) ||
         error_set(error, "a range goes from a number to a higher one");
}

static gboolean add_option(Request *request, const View *view,
                           const struct __tandem_argument *option, GError **error) {
  g_autofree char *word = g_strdup_printf(" %s ", option->option);
  g_ptr_array_add(request->options, (void *)option);
  return strstr(" title file label ", word) || strstr(view->options, word) ||
         error_set(error, "%s has no option '%s'", view->name, option->option);
}

static void add_labels(Request *request) {
  for (guint i = 0, next = 0; i < request->options->len && next < request->arrays->len; i++) {
    const struct __tandem_argument *option = request->options->pdata[i];
    if (g_str_equal(option->option, "label") && option->text)
      ((Array *)request->arrays->pdata[next++])->label = text_clean(option->text);
  }
}

static gboolean sort_arguments(Request *request, const View *view,
                               const struct __tandem_argument *arguments, gsize count,
                               GError **error) {
  gboolean is_in_order = TRUE;
  for (const struct __tandem_argument *each = arguments; each < arguments + count; each++) {
    if (each->option) {
      if (!add_option(request, view, each, error))
        return FALSE;
    } else if (each->kind == __tandem_no_array && each->signature) {
      g_autofree char *type = array_type_in(each->signature);
      return error_set(error,
                       "%s cannot read a value of type %s; data is a pointer to a complete type, "
                       "an array, or a container with data() and size()",
                       view->name, type);
    } else if (each->kind == __tandem_no_array) {
      g_array_append_vals(request->numbers, each->numbers, 1);
    } else {
      is_in_order &= request->numbers->len == 0;
      g_ptr_array_add(request->arrays, array_new(request->interpreter, each));
    }
  }
  add_labels(request);
  return (is_in_order && request->arrays->len >= view->least_arrays &&
          request->arrays->len <= view->most_arrays &&
          request->numbers->len <= view->most_numbers) ||
         error_set(error, "%s takes %s; data is a pointer, an array or a vector", view->name,
                   view->arguments);
}

// Gives -1 for a failure.
static int serve(TandemInterpreter *self, const View *view,
                 const struct __tandem_argument *arguments, gsize count, GError **error) {
  if (self->thread != g_thread_self()) {
    error_set(error, "tandem::%s works only on the thread that runs cells", view->name);
    return -1;
  }
  g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)array_free);
  g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(double));
  g_autoptr(GPtrArray) options = g_ptr_array_new();
  Request request = {self, arrays, numbers, options, page_new()};
  gboolean succeeded =
      await_devices(self, error) && sort_arguments(&request, view, arguments, count, error);
  g_autofree char *title = request_text(&request, "title");
  const struct __tandem_argument *file = request_option(&request, "file");
  page_add_title(&request.page, title);
  succeeded = succeeded && view->write(&request, error) &&
              page_deliver(self, &request.page, file ? file->text : NULL, error);
  page_clear(&request.page);
  return succeeded ? request.verdict : -1;
}

static int display(TandemInterpreter *self, const char *what,
                   const struct __tandem_argument *arguments, gsize count, char *failure,
                   gsize room) {
  const View *view = views;
  while (!g_str_equal(view->name, what))
    view++;
  GError *error = NULL;
  int result = serve(self, view, arguments, count, &error);
  if (!error)
    return result;
  g_strlcpy(failure, error->message, room);
  g_error_free(error);
  if (call_is_interrupted(self))
    return 0;
  guard_fail("%s", failure);
  return -1;
}

void display_bind(TandemInterpreter *self) {
  executor_bind(self->executor, "__tandem_display", display, self);
  pointer_bind(self);
}
