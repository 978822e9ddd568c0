// Finds kernels by name for an embedding program, with the types of their parameters. Only the
// compiler knows those types. So this evaluates generated code that uses the prelude's signature.h,
// which calls back once for each type.
#include "offload/api/interpreter.h"

#include "offload/session/call.h"
#include "offload/session/device_symbols.h"
#include "offload/session/evaluate.h"
#include "tandem/launch.h"

// A kernel, and the memory that its fields point to.
typedef struct {
  TandemKernel kernel;
  GArray *types; // A TandemParameter is two of these.
} Found;

// What the callbacks from generated code write to.
typedef struct {
  Found *found;
} Search;

G_STATIC_ASSERT(sizeof(TandemParameter) == 2 * sizeof(TandemType));

typedef struct {
  guint64 serial;
  char parameters[]; // With the parentheses around them.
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

static void note_kernel(Search *search, const void *address) {
  search->found->kernel.address = address;
}

// function is a __PRETTY_FUNCTION__ that ends with "[T = TYPE]".
static void note_type(Search *search, const char *function, int kind, gsize size, gsize alignment,
                      int is_const) {
  const char *name = strstr(function, "= ") + 2;
  TandemType type = {.name = g_strndup(name, strlen(name) - 1),
                     .kind = kind,
                     .size = size,
                     .alignment = alignment,
                     .is_const = is_const};
  g_array_append_val(search->found->types, type);
}

static TandemKernel *describe(Session *session, const char *name, const char *parameters) {
  g_autofree char *code =
      *parameters ? g_strdup_printf("__tandem_signature((void (*)%s)%s);", parameters, name)
                  : g_strdup_printf("__tandem_signature(%s);", name);
  Search *search = SESSION_STATE(session, Search);
  Found *found = search->found = g_new0(Found, 1);
  found->types = g_array_new(FALSE, FALSE, sizeof(TandemType));
  g_array_set_clear_func(found->types, clear_type);
  executor_bind(session_executor(session), "__tandem_signature_begin", note_kernel, search);
  executor_bind(session_executor(session), "__tandem_signature_type", note_type, search);
  evaluate_cell(session, &(Source){.name = "<lookup>", .directory = ".", .is_generated = TRUE},
                code, 1);
  found->kernel.parameters = (const TandemParameter *)found->types->data;
  found->kernel.count = found->types->len / 2;
  if (call_status(session) == TANDEM_OK &&
      !runtime_is_kernel(session_runtime(session), found->kernel.address))
    call_fail(session, NULL, "'%s' is not a kernel", name);
  if (call_status(session) == TANDEM_OK)
    return &found->kernel;
  tandem_kernel_free(&found->kernel);
  return NULL;
}

// A failure here does not fail the call. *why is set to the diagnostics, which the caller frees.
static TandemKernel *try_describing(Session *session, const char *name, const char *parameters,
                                    char **why) {
  call_begin_attempt(session);
  TandemKernel *kernel = describe(session, name, parameters);
  *why = call_end_attempt(session);
  return kernel;
}

static TandemKernel *find_one(Session *session, const char *name, const char *parameters) {
  g_autofree char *why = NULL;
  TandemKernel *kernel = try_describing(session, name, parameters, &why);
  if (!kernel && strstr(why, "no matching function for call to '__tandem_signature'"))
    call_fail(session, NULL,
              "'%s' does not name one kernel; give a template arguments, as in fill<float>, and "
              "its overloads parameters too, as in fill<float>(float *, int)",
              name);
  else
    call_report(session, TANDEM_MESSAGE_DIAGNOSTIC, "%s", why);
  call_set_status(session, kernel ? TANDEM_OK : TANDEM_FAILED);
  return kernel;
}

static int compare_overloads(const void *left, const void *right) {
  guint64 first = (*(Overload *const *)left)->serial, second = (*(Overload *const *)right)->serial;
  return (first > second) - (first < second);
}

// The parameter lists that kernels of this name have been compiled with, oldest first. It is empty
// for a template, since only the instances that have been used are known here.
static GPtrArray *list_overloads(Session *session, const char *name) {
  GPtrArray *overloads = g_ptr_array_new_with_free_func(g_free);
  if (strchr(name, '<'))
    return overloads;
  g_autofree char *opening = g_strconcat(name, "(", NULL);
  g_autoptr(GPtrArray) definitions = device_symbols_host_definitions(session);
  for (guint i = 0; i < definitions->len; i++) {
    const IrDefinition *definition = definitions->pdata[i];
    g_autofree char *plain = ir_demangle(definition->name);
    const char *at = strstr(plain, opening);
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

static TandemKernel *find_overloads(Session *session, const char *name) {
  g_autoptr(GPtrArray) overloads = list_overloads(session, name);
  TandemKernel *newest = NULL;
  for (guint i = 0; i < overloads->len && call_status(session) == TANDEM_OK; i++) {
    // An overload that has been undone, or no longer compiles, is left out.
    g_autofree char *why = NULL;
    TandemKernel *kernel =
        try_describing(session, name, ((Overload *)overloads->pdata[i])->parameters, &why);
    for (TandemKernel *older = newest; kernel && older; older = older->next)
      if (older->address == kernel->address)
        g_clear_pointer(&kernel, tandem_kernel_free);
    if (kernel) {
      kernel->next = newest;
      newest = kernel;
    }
  }
  if (call_status(session) == TANDEM_OK)
    return newest ? newest : find_one(session, name, "");
  tandem_kernel_free(newest);
  return NULL;
}

TandemKernel *tandem_kernel_find(TandemInterpreter *interpreter, const char *name) {
  if (!call_begin(interpreter->session))
    return NULL;
  g_autofree char *plain = g_strndup(name, strcspn(name, "("));
  const char *parameters = name + strlen(plain);
  TandemKernel *kernels = NULL;
  if (!g_regex_match_simple("^[\\w:]+(<[\\w:<>, *&-]+>)?(\\([\\w:<>, *&-]*\\))?$", name,
                            G_REGEX_DOLLAR_ENDONLY, 0))
    call_fail(interpreter->session, NULL, "'%s' is not a name", name);
  else if (*parameters)
    kernels = find_one(interpreter->session, plain, parameters);
  else
    kernels = find_overloads(interpreter->session, plain);
  call_end(interpreter->session);
  return kernels;
}
