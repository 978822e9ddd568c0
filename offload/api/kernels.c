// Finds kernels by name for an embedding program, with the types of their parameters. Only the
// compiler knows those, so code of the interpreter's own asks tandem/signature.h to call back.
#include "offload/session/interpreter.h"
#include "tandem/launch.h"

// A kernel, and what its fields point to.
typedef struct {
  TandemKernel kernel;
  GArray *types; // A TandemParameter is two of these.
} Found;

G_STATIC_ASSERT(sizeof(TandemParameter) == 2 * sizeof(TandemType));

typedef struct {
  guint64 serial;
  char parameters[]; // With their brackets.
} Overload;

static void clear_type(void *type) { g_free((char *)((TandemType *)type)->name); }

void tandem_kernel_free(TandemKernel *kernels) {
  while (kernels) {
    Found *found = (Found *)kernels;
    kernels = kernels->next;
    g_array_unref(found->types);
    g_free(found);
  }
}

static void note_kernel(TandemInterpreter *self, const void *address) {
  ((Found *)self->found)->kernel.address = address;
}

// function ends "[T = TYPE]".
static void note_type(TandemInterpreter *self, const char *function, int kind, gsize size,
                      gsize alignment, int is_const) {
  const char *name = strstr(function, "= ") + 2;
  TandemType type = {g_strndup(name, strlen(name) - 1), kind, size, alignment, is_const};
  g_array_append_val(((Found *)self->found)->types, type);
}

static TandemKernel *describe(TandemInterpreter *self, const char *name, const char *parameters) {
  g_autofree char *code =
      *parameters ? g_strdup_printf("__tandem_signature((void (*)%s)%s);", parameters, name)
                  : g_strdup_printf("__tandem_signature(%s);", name);
  Found *found = self->found = g_new0(Found, 1);
  found->types = g_array_new(FALSE, FALSE, sizeof(TandemType));
  g_array_set_clear_func(found->types, clear_type);
  executor_bind(self->executor, "__tandem_signature_begin", note_kernel, self);
  executor_bind(self->executor, "__tandem_signature_type", note_type, self);
  evaluate_cell(self, &(Source){"<lookup>", ".", .is_unseen = TRUE}, code, 1);
  found->kernel.parameters = (const TandemParameter *)found->types->data;
  found->kernel.count = found->types->len / 2;
  if (self->result.status == TANDEM_OK && !runtime_is_kernel(self->runtime, found->kernel.address))
    call_fail(self, NULL, "'%s' is not a kernel", name);
  if (self->result.status == TANDEM_OK)
    return &found->kernel;
  tandem_kernel_free(&found->kernel);
  return NULL;
}

// A try that fails leaves the call as it was, and gives its diagnostics in *why.
static TandemKernel *try_describing(TandemInterpreter *self, const char *name,
                                    const char *parameters, char **why) {
  void (*on_message)(TandemMessage, const char *, void *) = self->options->on_message;
  self->options->on_message = NULL;
  TandemKernel *kernel = describe(self, name, parameters);
  self->options->on_message = on_message;
  GString *diagnostics = self->messages[TANDEM_MESSAGE_DIAGNOSTIC];
  *why = g_strdup(diagnostics->str);
  g_string_truncate(diagnostics, 0);
  if (self->result.status == TANDEM_FAILED && !self->result.was_interrupted)
    self->result.status = TANDEM_OK;
  return kernel;
}

static TandemKernel *find_one(TandemInterpreter *self, const char *name, const char *parameters) {
  g_autofree char *why = NULL;
  TandemKernel *kernel = try_describing(self, name, parameters, &why);
  if (!kernel && strstr(why, "no matching function for call to '__tandem_signature'"))
    call_fail(self, NULL,
              "'%s' does not name one kernel; give a template arguments, as in fill<float>, and "
              "its overloads parameters too, as in fill<float>(float *, int)",
              name);
  else
    call_say(self, TANDEM_MESSAGE_DIAGNOSTIC, "%s", why);
  call_set_status(self, kernel ? TANDEM_OK : TANDEM_FAILED);
  return kernel;
}

static int compare_overloads(const void *left, const void *right) {
  guint64 first = (*(Overload *const *)left)->serial, second = (*(Overload *const *)right)->serial;
  return (first > second) - (first < second);
}

// The parameter lists that kernels of this name have been compiled with, oldest first. A template's
// are left to the compiler, since only those that have been used are known here.
static GPtrArray *list_overloads(TandemInterpreter *self, const char *name) {
  GPtrArray *overloads = g_ptr_array_new_with_free_func(g_free);
  if (strchr(name, '<'))
    return overloads;
  g_autofree char *opening = g_strconcat(name, "(", NULL);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, self->pairs);
  for (void *host_name = NULL; g_hash_table_iter_next(&iterator, &host_name, NULL);) {
    const IrDefinition *definition = ir_store_find(self->host_store, host_name);
    g_autofree char *plain = definition ? ir_demangle(host_name) : NULL;
    const char *at = plain ? strstr(plain, opening) : NULL;
    if (!at || (at > plain && at[-1] != ':'))
      continue;
    gsize size = strlen(at) - strlen(name) + 1;
    Overload *overload = g_malloc(sizeof *overload + size);
    overload->serial = definition->serial;
    memcpy(overload->parameters, at + strlen(name), size);
    g_ptr_array_add(overloads, overload);
  }
  g_ptr_array_sort(overloads, compare_overloads);
  return overloads;
}

static TandemKernel *find_overloads(TandemInterpreter *self, const char *name) {
  g_autoptr(GPtrArray) overloads = list_overloads(self, name);
  TandemKernel *newest = NULL;
  for (guint i = 0; i < overloads->len && self->result.status == TANDEM_OK; i++) {
    // One that has been undone, or no longer compiles, is just left out.
    g_autofree char *why = NULL;
    TandemKernel *kernel =
        try_describing(self, name, ((Overload *)overloads->pdata[i])->parameters, &why);
    for (TandemKernel *older = newest; kernel && older; older = older->next)
      if (older->address == kernel->address)
        g_clear_pointer(&kernel, tandem_kernel_free);
    if (kernel) {
      kernel->next = newest;
      newest = kernel;
    }
  }
  if (self->result.status == TANDEM_OK)
    return newest ? newest : find_one(self, name, "");
  tandem_kernel_free(newest);
  return NULL;
}

TandemKernel *tandem_kernel_find(TandemInterpreter *interpreter, const char *name) {
  if (!call_begin(interpreter))
    return NULL;
  g_autofree char *plain = g_strndup(name, strcspn(name, "("));
  const char *parameters = name + strlen(plain);
  TandemKernel *kernels = NULL;
  if (!g_regex_match_simple("^[\\w:]+(<[\\w:<>, *&-]+>)?(\\([\\w:<>, *&-]*\\))?$", name,
                            G_REGEX_DOLLAR_ENDONLY, 0))
    call_fail(interpreter, NULL, "'%s' is not a name", name);
  else if (*parameters)
    kernels = find_one(interpreter, plain, parameters);
  else
    kernels = find_overloads(interpreter, plain);
  call_end(interpreter);
  return kernels;
}
