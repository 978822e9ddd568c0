// A regression test to copy. It checks that teardown runs its steps in order, wherever creation
// stopped. Destroying Clang's Sema before the parser that refers to it would be a use after free
// that seldom crashes, so the order has to be checked directly.
#include <stdio.h>
#include <stdlib.h>
#include <tandem/tandem.h>

enum { STEPS = TANDEM_STEP_DESTROY_CONTEXTS + 1, NEVER = -1 };

typedef struct {
  int stop_at;       // The step of creation that is made to fail.
  int clock;         // Counts events.
  int times[STEPS];  // The clock's value at each step, or 0 if the step did not happen.
  int destructor_at; // When the cell's destructor ran and found the device working.
} Trace;

// If both steps happen, they happen in this order.
static const TandemStep order[][2] = {
    {TANDEM_STEP_RUN_DESTRUCTORS, TANDEM_STEP_RESET_HOST_PARSER},
    {TANDEM_STEP_RESET_HOST_PARSER, TANDEM_STEP_RESET_DEVICE_PARSER},
    {TANDEM_STEP_RESET_DEVICE_PARSER, TANDEM_STEP_FINALIZE_HOST_ACTION},
    {TANDEM_STEP_FINALIZE_HOST_ACTION, TANDEM_STEP_FINALIZE_DEVICE_ACTION},
    {TANDEM_STEP_FINALIZE_DEVICE_ACTION, TANDEM_STEP_UNREGISTER_KERNELS},
    {TANDEM_STEP_UNREGISTER_KERNELS, TANDEM_STEP_UNLOAD_MODULES},
    {TANDEM_STEP_UNLOAD_MODULES, TANDEM_STEP_FREE_EXECUTOR},
    {TANDEM_STEP_FREE_EXECUTOR, TANDEM_STEP_RELEASE_DEVICE},
    {TANDEM_STEP_FINALIZE_DEVICE_ACTION, TANDEM_STEP_DESTROY_DEVICE_INSTANCE},
    {TANDEM_STEP_RELEASE_DEVICE, TANDEM_STEP_DESTROY_DEVICE_INSTANCE},
    {TANDEM_STEP_DESTROY_DEVICE_INSTANCE, TANDEM_STEP_DESTROY_HOST_INSTANCE},
    {TANDEM_STEP_DESTROY_HOST_INSTANCE, TANDEM_STEP_DESTROY_CONTEXTS},
};

// If the first step happens, the second must happen later to undo it.
static const TandemStep undoing[][2] = {
    {TANDEM_STEP_OPEN_DEVICE, TANDEM_STEP_RELEASE_DEVICE},
    {TANDEM_STEP_CREATE_HOST_INSTANCE, TANDEM_STEP_DESTROY_HOST_INSTANCE},
    {TANDEM_STEP_CREATE_DEVICE_INSTANCE, TANDEM_STEP_DESTROY_DEVICE_INSTANCE},
    {TANDEM_STEP_BEGIN_HOST_ACTION, TANDEM_STEP_FINALIZE_HOST_ACTION},
    {TANDEM_STEP_BEGIN_DEVICE_ACTION, TANDEM_STEP_FINALIZE_DEVICE_ACTION},
    {TANDEM_STEP_CREATE_HOST_PARSER, TANDEM_STEP_RESET_HOST_PARSER},
    {TANDEM_STEP_CREATE_DEVICE_PARSER, TANDEM_STEP_RESET_DEVICE_PARSER},
    {TANDEM_STEP_CREATE_EXECUTOR, TANDEM_STEP_FREE_EXECUTOR},
};

static const char cell[] = "extern int teardown_clock, destructor_at;\n"
                           "__managed__ int mark;\n"
                           "__global__ void set() { mark = 1; }\n"
                           "struct Last {\n"
                           "  ~Last() {\n"
                           "    set<<<1, 1>>>();\n"
                           "    if (!cudaDeviceSynchronize() && mark)\n"
                           "      destructor_at = ++teardown_clock;\n"
                           "  }\n"
                           "} last;\n";

static bool record_step(TandemStep step, void *data) {
  Trace *trace = data;
  trace->times[step] = ++trace->clock;
  return (int)step != trace->stop_at;
}

static int expect(bool holds, const char *first, const char *relation, const char *second) {
  if (!holds)
    fprintf(stderr, "expected: %s %s %s\n", first, relation, second);
  return !holds;
}

static int check_steps(const Trace *trace) {
  int failures = 0;
  for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
    int first = trace->times[order[i][0]], second = trace->times[order[i][1]];
    failures += expect(!second || first < second, tandem_step_name(order[i][0]), "comes before",
                       tandem_step_name(order[i][1]));
  }
  for (size_t i = 0; i < sizeof undoing / sizeof *undoing; i++) {
    int done = trace->times[undoing[i][0]], undone = trace->times[undoing[i][1]];
    failures += expect(done ? done < undone : !undone, tandem_step_name(undoing[i][0]),
                       "is matched by", tandem_step_name(undoing[i][1]));
  }
  return failures;
}

static int test_creation_and_teardown(void) {
  Trace trace = {.stop_at = NEVER};
  TandemInterpreter *interpreter =
      tandem_create(&(TandemOptions){.on_step = record_step, .data = &trace}, NULL);
  if (!interpreter)
    return expect(false, "creation", "gives", "an interpreter");
  tandem_map(interpreter, "teardown_clock", &trace.clock);
  tandem_map(interpreter, "destructor_at", &trace.destructor_at);
  fputs(tandem_evaluate(interpreter, cell)->diagnostics, stderr);
  int failures = expect(tandem_destroy(interpreter), "teardown", "is", "clean");
  int ran = trace.destructor_at;
  failures += expect(ran && ran < trace.times[TANDEM_STEP_RUN_DESTRUCTORS], "a destructor",
                     "launches a kernel before", "anything is torn down");
  return failures + check_steps(&trace);
}

static int test_stopping_at(TandemStep step) {
  Trace trace = {.stop_at = (int)step};
  TandemInterpreter *interpreter =
      tandem_create(&(TandemOptions){.on_step = record_step, .data = &trace}, NULL);
  return expect(!interpreter && trace.times[step], "creation", "stops at", tandem_step_name(step)) +
         check_steps(&trace);
}

int main(void) {
  int failures = test_creation_and_teardown();
  for (int step = 0; step <= TANDEM_STEP_CREATE_EXECUTOR; step++)
    failures += test_stopping_at((TandemStep)step);
  puts(failures ? "teardown is out of order" : "teardown is in order");
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
