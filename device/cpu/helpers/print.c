// Implements printf and assert for kernels. A bad pointer aborts the kernel wherever it is, which
// must not happen inside the C library. So each string is first copied, a byte at a time, into one
// of the worker's buffers.
#include "device/cpu/helpers/helpers.h"
#include "device/cpu/worker.h"
#include "device/simt/address.h"
#include "device/target/capacity.h"

#include <math.h>

enum { FORMAT_TEXT, CONVERSION_TEXT, ARGUMENT_TEXT };

typedef struct {
  CpuWorker *worker;
  guint64 arguments; // The address of the next argument, before it is aligned to its size.
  int count;
} Printer;

static const char *read_string(GString *text, guint64 address, guint64 most) {
  g_string_truncate(text, 0);
  for (const char *next = cpu_backing(address); text->len < most && *next; next++)
    g_string_append_c(text, *next);
  return text->str;
}

static guint64 next_argument(Printer *printer, gsize size) {
  printer->arguments = cpu_round_up(printer->arguments, size);
  const void *place = cpu_backing(printer->arguments);
  printer->arguments += size;
  printer->count++;
  return size == sizeof(guint64) ? *(const guint64 *)place : *(const guint32 *)place;
}

// Reads a width or precision, which may be an argument. Returns `absent` if there is none.
static int read_number(Printer *printer, const char **format, int absent) {
  if (**format == '*') {
    ++*format;
    return (int)next_argument(printer, sizeof(int));
  }
  if (!g_ascii_isdigit(**format))
    return absent;
  guint64 number = g_ascii_strtoull(*format, (char **)format, 10);
  return MIN(number, CPU_OUTPUT_HELD_BYTES);
}

typedef struct {
  const char *text; // The format for the C library, with * for the width and the precision.
  int width, precision;
  gboolean is_long;
} Conversion;

// Returns FALSE for a letter that is not a conversion.
static gboolean print_argument(Printer *printer, const Conversion *conversion, char letter) {
#define PRINT(value)                                                                               \
  g_string_append_printf(printer->worker->printed, conversion->text, conversion->width,            \
                         conversion->precision, value)
  if (letter == 's') {
    guint64 address = next_argument(printer, sizeof address);
    GString *copy = printer->worker->texts[ARGUMENT_TEXT];
    PRINT(address ? read_string(copy, address, (gint64)conversion->precision) : "(null)");
  } else if (strchr("eEfFgGaA", letter)) {
    union {
      guint64 bits;
      double value;
    } argument = {.bits = next_argument(printer, sizeof(double))};
    // An invalid operation gives a negative NaN on x86, and a positive one on a GPU.
    PRINT(isnan(argument.value) ? NAN : argument.value);
  } else if (letter == 'p' || (conversion->is_long && strchr("diouxX", letter))) {
    PRINT(next_argument(printer, sizeof(guint64)));
  } else if (strchr("cdiouxX", letter)) {
    PRINT((guint32)next_argument(printer, sizeof(guint32)));
  } else {
    return FALSE;
  }
  return TRUE;
#undef PRINT
}

// `format` is just past the %. Returns where the conversion ends.
static const char *convert(Printer *printer, const char *format) {
  const char *start = format - 1;
  GString *text = g_string_assign(printer->worker->texts[CONVERSION_TEXT], "%");
  for (; *format && strchr("-+ #0", *format); format++)
    g_string_append_c(text, *format);
  Conversion conversion = {.width = read_number(printer, &format, 0), .precision = -1};
  if (*format == '.') {
    format++;
    conversion.precision = read_number(printer, &format, 0);
  }
  conversion.width = CLAMP(conversion.width, -CPU_OUTPUT_HELD_BYTES, CPU_OUTPUT_HELD_BYTES);
  conversion.precision = MIN(conversion.precision, CPU_OUTPUT_HELD_BYTES);
  gsize halves = strspn(format, "h"), longs = strspn(format + halves, "lzjtL");
  format += halves + longs;
  conversion.is_long = longs > 0;
  const char *size = longs ? "ll" : halves == 1 ? "h" : halves ? "hh" : "";
  g_string_append_printf(text, "*.*%s%c", strchr("diouxX", *format) ? size : "", *format);
  conversion.text = text->str;
  if (*format == '%')
    g_string_append_c(printer->worker->printed, '%');
  else if (!*format || !print_argument(printer, &conversion, *format))
    g_string_append_len(printer->worker->printed, start, format - start + (*format != 0));
  return *format ? format + 1 : format;
}

// Returns the number of arguments, as CUDA's printf does.
int cpu_printf(uint64_t context, const char *format, const void *arguments) {
  Printer printer = {.worker = (CpuWorker *)context, .arguments = (guint64)arguments};
  if (!format)
    return -1;
  GString *printed = printer.worker->printed;
  format = read_string(printer.worker->texts[FORMAT_TEXT], (guint64)format, G_MAXUINT64);
  while (*format) {
    gssize plain = strchrnul(format, '%') - format;
    g_string_append_len(printed, format, plain);
    format = format[plain] ? convert(&printer, format + plain + 1) : format + plain;
  }
  if (printed->len >= CPU_OUTPUT_HELD_BYTES)
    cpu_worker_pass_output(printer.worker);
  return printer.count;
}

void cpu_assert(uint64_t context, const char *condition, const char *file, unsigned line,
                const char *function, unsigned block_x, unsigned block_y, unsigned block_z,
                unsigned thread_x, unsigned thread_y, unsigned thread_z) {
  CpuWorker *worker = (CpuWorker *)context;
  condition = read_string(worker->texts[0], (guint64)condition, G_MAXUINT64);
  file = read_string(worker->texts[1], (guint64)file, G_MAXUINT64);
  function = read_string(worker->texts[2], (guint64)function, G_MAXUINT64);
  cpu_worker_pass_output(worker);
  g_string_printf(
      worker->printed, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
      file, line, function, block_x, block_y, block_z, thread_x, thread_y, thread_z, condition);
  cpu_output_add(worker->resources.output, stderr, worker->work->serial, worker->first_item,
                 worker->printed);
  cpu_worker_fail(worker, CUDA_ERROR_ASSERT, "the assertion at %s:%u failed", file, line);
}
