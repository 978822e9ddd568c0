#include "offload/session/checking.h"

#include "device/tools/check/check.h"
#include "offload/session/tools.h"
#include "offload/session/traces.h"

enum { MOST_LINES_SEARCHED = 5000 };

struct Checking {
  Checker *checker;
  Traces *traces;
};

void checking_choose_cpu(TandemInterpreter *self, DeviceOptions *wanted) {
  Device *chosen = wanted->choice == DEVICE_AUTO ? device_new(wanted, NULL) : NULL;
  if (wanted->choice == DEVICE_GPU || (chosen && device_is_gpu(chosen)))
    call_say(self, TANDEM_MESSAGE_DIAGNOSTIC,
             "note: --check runs kernels on the CPU device, not on the GPU\n");
  g_clear_pointer(&chosen, device_close);
  wanted->choice = DEVICE_CPU;
}

void checking_start(TandemInterpreter *self) {
  if (self->checking)
    return;
  self->checking = g_new(struct Checking, 1);
  self->checking->traces = traces_new(self);
  self->checking->checker =
      checker_new(self->tools->ir.library_folders, traces_take, self->checking->traces);
  checker_attach(self->checking->checker, device_cpu(self->device));
}

void checking_stop(TandemInterpreter *self) {
  if (!self->checking)
    return;
  checker_detach(device_cpu(self->device));
  checker_free(self->checking->checker);
  traces_free(self->checking->traces);
  g_clear_pointer(&self->checking, g_free);
}

// FILE:LINE, or NULL.
static char *name_place(TandemInterpreter *self, CheckPlace place) {
  if (place.code.file)
    return g_strdup_printf("%s:%u", place.code.file, place.code.line);
  return place.trace ? g_strdup(traces_place(self->checking->traces, place.trace)) : NULL;
}

// Line tables do not have variables, so this looks in the source, upwards from a use.
static CheckPlace find_declaration(TandemInterpreter *self, CpuPlace use, const char *qualifiers,
                                   const char *name) {
  const char *scope_end = g_strrstr(name, "::");
  g_autofree char *word = g_regex_escape_string(scope_end ? scope_end + 2 : name, -1);
  g_autofree char *pattern = g_strdup_printf("__(%s)__[^;{]*\\b%s\\s*[[,;={]", qualifiers, word);
  g_autoptr(GRegex) declaration = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
  for (guint line = use.line; declaration && line && use.line - line < MOST_LINES_SEARCHED;
       line--) {
    g_autofree char *text = sources_line(self->sources, use.file, line);
    if (text && g_regex_match(declaration, text, 0, NULL))
      return (CheckPlace){{use.file, line}};
  }
  return (CheckPlace){0};
}

static void say(TandemInterpreter *self, const char *place, const char *level, const char *text,
                const char *ending) {
  call_say(self, TANDEM_MESSAGE_DIAGNOSTIC, "%s%s%s: %s%s\n", place ? place : "", place ? ": " : "",
           level, text, ending ? ending : "");
}

static void say_note(TandemInterpreter *self, const CheckNote *note, const char *level,
                     CpuPlace finding) {
  g_autofree char *variable =
      note->allocation ? device_program_variable_at(self->program, note->allocation) : NULL;
  g_autofree char *ending = NULL;
  CheckPlace where = note->place;
  if (variable) {
    where = find_declaration(self, finding, "device|constant|managed", variable);
    ending = g_strdup_printf(" of the variable '%s'", variable);
  } else if (note->shared_variable) {
    where = find_declaration(self, where.code, "shared", note->shared_variable);
    ending = g_strdup_printf(" of the __shared__ variable '%s'", note->shared_variable);
  }
  g_autofree char *place = name_place(self, where);
  if (note->allocation && !variable)
    ending = g_strdup(place               ? " allocated here"
                      : note->place.trace ? " of an allocation"
                                          : " of memory that was allocated unchecked");
  say(self, place, level, note->text, ending);
}

void checking_report(TandemInterpreter *self) {
  if (!self->checking)
    return;
  g_autoptr(GPtrArray) reports = checker_take_reports(self->checking->checker);
  for (guint i = 0; i < reports->len; i++) {
    const CheckReport *report = reports->pdata[i];
    const CheckNote *notes = (CheckNote *)report->notes->data;
    const char *level = report->is_error ? "error" : "warning";
    for (guint k = 0; k < report->notes->len; k++)
      say_note(self, &notes[k], k ? "note" : level, notes[0].place.code);
    if (!report->is_error)
      continue;
    call_set_status(self, TANDEM_FAILED);
    // The program knows nothing of it, so its own status cannot be the last word.
    if (self->result.has_exit_status && self->result.exit_status == 0)
      self->result.exit_status = 1;
  }
}

typedef struct {
  char *place;
  guint64 count, bytes;
} Leaked;

static void leaked_free(void *leaked) {
  g_free(((Leaked *)leaked)->place);
  g_free(leaked);
}

static int compare_leaked(const void *first, const void *second) {
  const Leaked *one = first, *other = second;
  return one->bytes != other->bytes ? (one->bytes < other->bytes ? 1 : -1)
                                    : strcmp(one->place, other->place);
}

void checking_list_leaks(TandemInterpreter *self) {
  if (!self->checking)
    return;
  g_autoptr(GArray) leaks = checker_leaks(self->checking->checker);
  g_autoptr(GHashTable) by_place =
      g_hash_table_new_full(g_str_hash, g_str_equal, NULL, leaked_free);
  for (guint i = 0; i < leaks->len; i++) {
    const CheckLeak *leak = &g_array_index(leaks, CheckLeak, i);
    g_autofree char *variable = device_program_variable_at(self->program, leak->address);
    g_autofree char *place = name_place(self, leak->place);
    if (variable)
      continue;
    Leaked *leaked = g_hash_table_lookup(by_place, place ? place : "");
    if (!leaked) {
      leaked = g_memdup2(&(Leaked){g_strdup(place ? place : "")}, sizeof *leaked);
      g_hash_table_insert(by_place, leaked->place, leaked);
    }
    leaked->count++;
    leaked->bytes += leak->size;
  }
  g_autoptr(GList) lines = g_list_sort(g_hash_table_get_values(by_place), compare_leaked);
  for (GList *line = lines; line; line = line->next) {
    const Leaked *leaked = line->data;
    g_autofree char *text = g_strdup_printf(
        "leak: %" G_GUINT64_FORMAT " byte%s in %" G_GUINT64_FORMAT " allocation%s, never freed",
        leaked->bytes, leaked->bytes == 1 ? "" : "s", leaked->count, leaked->count == 1 ? "" : "s");
    say(self, *leaked->place ? leaked->place : NULL, "warning", text, NULL);
  }
}
