#include "offload/commands/notebook/nvcc_options.h"

#include "offload/session/options.h"

typedef enum { TO_COMPILER, TO_FOLDERS, TO_LIBRARIES, TO_ARCH, TO_HOST, TO_NOWHERE } Destination;

static const struct {
  const char *name, *long_name;
  Destination destination;
  const char *prefix; // Clang's name for the option.
} valued[] = {
    {"-D", "--define-macro", TO_COMPILER, "-D"},
    {"-U", "--undefine-macro", TO_COMPILER, "-U"},
    {"-I", "--include-path", TO_COMPILER, "-I"},
    {"-O", "--optimize", TO_COMPILER, "-O"},
    {"-std", "--std", TO_COMPILER, "-std="},
    {"-isystem", "--system-include", TO_COMPILER, "-isystem"},
    {"-include", "--pre-include", TO_COMPILER, "-include"},
    {"-arch", "--gpu-architecture", TO_ARCH},
    {"-gencode", "--generate-code", TO_ARCH},
    {"-code", "--gpu-code", TO_NOWHERE},
    {"-rdc", "--relocatable-device-code", TO_NOWHERE},
    {"-Xptxas", "--ptxas-options", TO_NOWHERE},
    {"-Xcompiler", "--compiler-options", TO_HOST},
    {"-L", "--library-path", TO_FOLDERS},
    {"-l", "--library", TO_LIBRARIES},
};

// Options that are ignored without a warning. They ask for what Tandem always does, or for
// something that a program cannot observe.
#define HARMLESS                                                                                   \
  "^(-g|-G|-m64|-fPIC|-pthread|-W.*|-O.|-lineinfo|--generate-line-info|--debug|--device-debug|"    \
  "--?(expt-)?(extended-lambda|relaxed-constexpr))$"

static void ignore(const char *word, GString *ignored) {
  if (!g_regex_match_simple(HARMLESS, word, G_REGEX_RAW, 0))
    g_string_append_printf(ignored, " %s", word);
}

// "native" and "all" have no number, and leave the architecture as it is.
static void take_arch(TandemOptions *options, const char *value) {
  const char *number = strpbrk(value, "0123456789");
  if (!number)
    return;
  g_free((char *)options->arch);
  options->arch = g_strdup_printf("sm_%s", number);
}

static void apply(TandemOptions *options, gsize option, const char *values, GString *ignored) {
  g_auto(GStrv) list = g_strsplit(values, ",", -1);
  Destination destination = valued[option].destination;
  for (char **value = list; *value; value++) {
    if (destination == TO_COMPILER)
      options_append(&options->compiler_arguments, valued[option].prefix, *value);
    else if (destination == TO_FOLDERS)
      options_append(&options->library_paths, "", *value);
    else if (destination == TO_LIBRARIES)
      options_append(&options->libraries, "", *value);
    else if (destination == TO_ARCH && value == list)
      take_arch(options, *value);
    else if (destination == TO_HOST)
      ignore(*value, ignored);
  }
}

// A value follows a space or '='. After an option of one letter, it may also follow directly.
static const char *take_value(char ***word, const char *name) {
  if (!g_str_has_prefix(**word, name))
    return NULL;
  const char *rest = **word + strlen(name);
  if (!*rest)
    return (*word)[1] ? *++*word : NULL;
  if (*rest == '=')
    return rest + 1;
  return strlen(name) == 2 && !g_str_equal(**word, "-lineinfo") ? rest : NULL;
}

void nvcc_options_apply(TandemOptions *options, const char *words, GString *ignored) {
  g_autofree char *trimmed = g_strstrip(g_strdup(words));
  g_auto(GStrv) split = g_regex_split_simple("\\s+", trimmed, G_REGEX_RAW, 0);
  for (char **word = split; *word; word++) {
    const char *value = NULL;
    for (gsize i = 0; !value && i < G_N_ELEMENTS(valued); i++)
      if ((value = take_value(&word, valued[i].name)) ||
          (value = take_value(&word, valued[i].long_name)))
        apply(options, i, value, ignored);
    if (g_str_equal(*word, "-w") || g_str_equal(*word, "--disable-warnings"))
      options_append(&options->compiler_arguments, "-Wno-everything", "");
    else if (!value)
      ignore(*word, ignored);
  }
}
