// An interpreter's own code carries its history: successors have marked names, and what they
// replaced lingers. So the definitions' source is compiled once more, as one cell, by new
// compilers.
#include "offload/commands/code/export.h"

#include "base/util/error.h"
#include "device/program/code.h"
#include "device/target/toolkit.h"
#include "offload/commands/code/nvidia.h"
#include "offload/commands/code/object.h"
#include "offload/commands/code/scratch.h"
#include "offload/session/tools.h"

typedef struct {
  TandemInterpreter *self;
  CompiledCell *code[SIDES];
  DeviceProgram *program;
  LLVMContextRef context;
  LLVMModuleRef device; // Optimised.
} Export;

static void export_clear(Export *export) {
  for (int side = 0; side < SIDES; side++)
    g_clear_pointer(&export->code[side], compiled_cell_free);
  g_clear_pointer(&export->device, LLVMDisposeModule);
  g_clear_pointer(&export->context, LLVMContextDispose);
  g_clear_pointer(&export->program, device_program_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Export, export_clear)

// Statements are left out, but the kernels that they instantiated are wanted. One of a lambda or
// another type with no name cannot be asked for, nor could a program launch it.
static char *instantiations(TandemInterpreter *self) {
  g_autoptr(GPtrArray) names = device_program_instances(self->program);
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < names->len; i++) {
    g_autofree char *plain = ir_demangle(names->pdata[i]);
    const char *parameters = g_strrstr(plain, ">(");
    if (!g_str_has_prefix(plain, "void ") || !parameters || strpbrk(plain, "{$") ||
        strstr(plain, ")::") || strstr(plain, "__tandem"))
      continue;
    const char *name = plain + strlen("void ");
    g_string_append_printf(text,
                           "[[gnu::used]] static auto __tandem_instance%u() {\n"
                           "  return static_cast<void (*)%s>(%.*s);\n}\n",
                           i, parameters + 1, (int)(parameters + 1 - name), name);
  }
  return g_string_free(text, FALSE);
}

static gboolean compile_text(TandemInterpreter *fresh, const char *definitions, const char *more,
                             CompiledCell *code[SIDES]) {
  g_autoptr(GString) text = g_string_new(definitions);
  g_string_append_printf(text, "\n%s", more);
  g_string_truncate(fresh->messages[TANDEM_MESSAGE_DIAGNOSTIC], 0);
  return compile_part(fresh, &(Source){"<export>", ".", TANDEM_DEFINE_ONLY}, &(Part){1, text, TRUE},
                      NULL, code, &(CompilerArrayBound){0});
}

static gboolean compile_in(TandemInterpreter *fresh, Export *export, const char *definitions,
                           GError **error) {
  g_autofree char *instances = instantiations(export->self);
  if (compile_text(fresh, definitions, instances, export->code))
    return TRUE;
  if (call_take_interrupt(export->self))
    return error_set(error, "interrupted");
  if (!*instances || !compile_text(fresh, definitions, "", export->code)) {
    g_autofree char *said = g_strchomp(g_strdup(tandem_result(fresh)->diagnostics));
    return error_set(
        error, "the definitions do not compile as the one file that %%save writes:\n%s", said);
  }
  call_say(export->self, TANDEM_MESSAGE_DIAGNOSTIC,
           "warning: the instances of kernel templates that only statements use are left out; "
           "instantiate those that you need explicitly\n");
  return TRUE;
}

static gboolean compile_afresh(Export *export, GError **error) {
  TandemInterpreter *self = export->self;
  g_autofree char *definitions = listing_source(self, error);
  if (!definitions)
    return FALSE;
  TandemOptions options = {.device = "cpu",
                           .arch = device_arch(self->device),
                           .cuda_path = self->toolkit ? self->toolkit : "none",
                           .compiler_arguments = self->options->compiler_arguments};
  g_autofree char *problem = NULL;
  TandemInterpreter *fresh = tandem_create(&options, &problem);
  if (!fresh)
    return error_set(error, "%s", problem);
  int own_interrupt = fresh->interrupt;
  fresh->interrupt = self->interrupt;
  gboolean is_compiled = compile_in(fresh, export, definitions, error);
  fresh->interrupt = own_interrupt;
  tandem_destroy(fresh);
  return is_compiled;
}

static gboolean build_device(Export *export, GError **error) {
  TandemInterpreter *self = export->self;
  export->program = device_program_new(self->device, self->toolkit, self->level);
  device_program_use_tools(export->program, &(IrTools){self->tools->ir.extensions});
  GBytes *bitcode = export->code[DEVICE]->bitcode;
  if (bitcode && !device_program_add(export->program, bitcode, error))
    return FALSE;
  export->context = ir_context_new();
  export->device =
      device_program_module(export->program, NULL, DEVICE_VIEW_PLAIN, export->context, error);
  return export->device != NULL;
}

static GBytes *make_ptx(Export *export, GError **error) {
  return device_program_generate(export->program, export->device, DEVICE_FORMAT_PTX, error);
}

static GBytes *make_fatbin(Export *export, GError **error) {
  return device_program_generate(export->program, export->device, DEVICE_FORMAT_FATBIN, error);
}

static GBytes *make_cubin(Export *export, GError **error) {
  TandemInterpreter *self = export->self;
  g_autoptr(GBytes) ptx = make_ptx(export, error);
  return ptx ? nvidia_assemble(self->toolkit, device_arch(self->device), ptx, NULL, error) : NULL;
}

static GBytes *make_text(Export *export, GError **error) {
  return device_program_generate(export->program, export->device, DEVICE_FORMAT_IR, error);
}

static GBytes *make_bitcode(Export *export, G_GNUC_UNUSED GError **error) {
  return ir_write_bitcode(export->device);
}

static GBytes *make_object(Export *export, GError **error) {
  g_autoptr(GBytes) fatbin = make_fatbin(export, error);
  ObjectParts parts = {export->code[HOST],       export->program,    export->device, fatbin,
                       &export->self->tools->ir, export->self->level};
  return fatbin ? object_build(&parts, error) : NULL;
}

// The library names the toolkit's libcudart, so that a program which loads it need not.
static GBytes *make_library(Export *export, GError **error) {
  g_autofree char *linker = g_find_program_in_path("c++");
  if (!linker) {
    error_set(error,
              "a shared library is linked by c++, which is not on PATH; a .o file needs none");
    return NULL;
  }
  g_autoptr(GBytes) object = make_object(export, error);
  g_autoptr(Scratch) scratch = object ? scratch_new(error) : NULL;
  const char *input = scratch ? scratch_write(scratch, "export.o", object, error) : NULL;
  if (!input)
    return NULL;
  g_autofree char *runtime = toolkit_find_library(export->self->toolkit, "cudart");
  g_autofree char *folder = runtime ? g_path_get_dirname(runtime) : NULL;
  const char *words[] = {
      linker,   "-shared",  input,  "-o", scratch_path(scratch, "export.so"), runtime, "-Xlinker",
      "-rpath", "-Xlinker", folder, NULL};
  g_autofree char *said = scratch_run(words, error);
  return said ? scratch_read(scratch, "export.so", error) : NULL;
}

static const struct {
  const char *extension;
  GBytes *(*make)(Export *export, GError **error);
} formats[] = {{".ptx", make_ptx},   {".fatbin", make_fatbin}, {".cubin", make_cubin},
               {".ll", make_text},   {".bc", make_bitcode},    {".o", make_object},
               {".so", make_library}};

gboolean export_definitions(TandemInterpreter *self, const char *path, GError **error) {
  PROGRESS_COMPILING;
  gsize format = 0;
  while (format < G_N_ELEMENTS(formats) && !g_str_has_suffix(path, formats[format].extension))
    format++;
  if (format == G_N_ELEMENTS(formats))
    return error_set(
        error,
        "cannot tell a format from '%s': end it in .ptx, .fatbin, .cubin, .ll, .bc, .o "
        "or .so, or use %%save for source",
        path);
  g_auto(Export) export = {self};
  if (!compile_afresh(&export, error) || !build_device(&export, error))
    return FALSE;
  g_autoptr(GBytes) content = formats[format].make(&export, error);
  return content && g_file_set_contents(path, g_bytes_get_data(content, NULL),
                                        (gssize)g_bytes_get_size(content), error);
}
