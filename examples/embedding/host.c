// Embeds Tandem in a C program. The program compiles a CUDA kernel at run time, launches it, and
// then redefines a function that the kernel calls.
#include <stdio.h>
#include <stdlib.h>
#include <tandem/launch.h>

static void print_message(TandemMessage kind, const char *text, void *data) {
  (void)data;
  fputs(text, kind == TANDEM_MESSAGE_DIAGNOSTIC ? stderr : stdout);
}

static bool run(TandemInterpreter *interpreter, const char *code) {
  return tandem_evaluate(interpreter, code)->status == TANDEM_OK;
}

// Runs the kernel on this program's own array, which is copied to the device and back.
static bool filter(TandemInterpreter *interpreter) {
  float samples[] = {1, 2, 3, 4};
  TandemKernel *kernel = tandem_kernel_find(interpreter, "filter");
  TandemShape shape = {.grid = {1, 1, 1}, .block = {4, 1, 1}};
  TandemArgument argument = {
      .passing = TANDEM_PASS_IN_OUT, .data = samples, .size = sizeof samples};
  bool succeeded =
      kernel && tandem_launch(interpreter, kernel, &shape, &argument)->status == TANDEM_OK;
  tandem_kernel_free(kernel);
  if (succeeded)
    printf("%g %g %g %g\n", samples[0], samples[1], samples[2], samples[3]);
  return succeeded;
}

// Cells and the program can use each other's functions and variables.
static bool share(TandemInterpreter *interpreter) {
  static int calls;
  tandem_map(interpreter, "calls", &calls);
  if (!run(interpreter, "extern int calls; int twice(int v) { calls++; return 2 * v; }"))
    return false;
  int (*twice)(int) = (int (*)(int))tandem_lookup(interpreter, "twice");
  if (!twice)
    return false;
  printf("%d\n", twice(21));
  return run(interpreter, "calls");
}

int main(void) {
  TandemOptions options = {.catch_signals = true, .on_message = print_message};
  char *error = NULL;
  TandemInterpreter *interpreter = tandem_create(&options, &error);
  if (!interpreter) {
    fprintf(stderr, "%s\n", error);
    free(error);
    return EXIT_FAILURE;
  }
  bool succeeded =
      run(interpreter,
          "__device__ float shape(float x) { return x * x; }\n"
          "__global__ void filter(float *v) { v[threadIdx.x] = shape(v[threadIdx.x]); }") &&
      filter(interpreter) && run(interpreter, "__device__ float shape(float x) { return -x; }") &&
      filter(interpreter) && share(interpreter);
  if (tandem_result(interpreter)->status == TANDEM_FATAL)
    return EXIT_FAILURE;
  return tandem_destroy(interpreter) && succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
