// Builds a job that calls a BLAS or LAPACK routine of OpenBLAS. cuBLAS and cuSOLVER follow the
// Fortran interfaces, so an entry point lists the Fortran routine's arguments in order:
//
//   Routine routine = routine_begin(handle);
//   routine_count(&routine, n);
//   routine_vector(&routine, "x", x, n, step);
//   return routine_submit(&routine);
//
// The first invalid argument sets the status that routine_submit returns. An array whose type is
// not the routine's is converted for the call, and back afterwards if it is written.
#pragma once
#include "device/libraries/support.h"

// The letters for cuBLAS's enumerations, by value.
#define ROUTINE_OPERATIONS "NTC"
#define ROUTINE_FILL_MODES "LU"
#define ROUTINE_SIDES "LR"
#define ROUTINE_DIAGONALS "NU"

typedef struct {
  enum {
    ARGUMENT_VALUE,    // An int or a letter.
    ARGUMENT_SCALAR,   // alpha or beta.
    ARGUMENT_ARRAY,    // Device memory.
    ARGUMENT_RESULT,   // Gets the function's value.
    ARGUMENT_SCRATCH,  // `rows` elements, which start as 1, 2, 3 and so on if they are integers.
    ARGUMENT_WORKSPACE // The next argument is its size, which the routine is first asked for.
  } kind;
  const char *name;
  int value;
  LibraryScalar scalar;

  // The entry point may change these until it submits the routine.
  void *elements;
  cudaDataType type, routine_type;
  gint64 rows, columns, step; // It is stored in column-major order.
  gint64 batch_step;
  gboolean is_indirect; // `elements` is an array of pointers, one for each batch.
  gboolean is_optional; // It may be NULL.
  gboolean is_written;  // It must be converted back.
} RoutineArgument;

enum { ROUTINE_MOST_ARGUMENTS = 32 };

// How gemm.c computes a product on tensor cores. The capability is 0 for any other routine.
typedef struct {
  int capability;
  gboolean has_halves; // Otherwise the inputs are bfloat16s.
  guint threads;
} RoutineTensorCores;

typedef struct Routine {
  LibraryJob job;
  LibraryHandle handle;
  int status;
  cudaDataType type;
  void *function;
  // If it is not NULL, this is called for each batch in place of the function. It gets the address
  // of each argument, and may call routine_invoke.
  void (*compute)(const struct Routine *routine, void *arguments);
  RoutineTensorCores tensor_cores;
  int batches;
  gboolean is_indirect;      // The default for the matrices and vectors that are added.
  gboolean uses_host_memory; // Arrays may also be in ordinary host memory.
  guint count;
  RoutineArgument arguments[ROUTINE_MOST_ARGUMENTS];
} Routine;

// Loads OpenBLAS, unless the library has done so.
int routine_load(void);
// Creates a handle, and loads OpenBLAS for the first one.
int routine_create_handle(LibraryHandle **handle);

// The routine and its type are those in the name of the call: cublasZherk_v2 calls zherk.
Routine routine_begin(const LibraryHandle *handle);
// The routine of this name, such as "gemm", for the type. Without a name, `compute` must be set.
Routine routine_begin_as(const LibraryHandle *handle, cudaDataType type, const char *name);
// The type in the name of the call.
cudaDataType routine_named_type(void);
// Makes this many calls, with matrices and vectors given as arrays of pointers.
void routine_use_pointers(Routine *routine, int batches);

void routine_require(Routine *routine, gboolean condition);
void routine_integer(Routine *routine, int value);
// A size, which may not be negative.
void routine_count(Routine *routine, gint64 count);
// The letter at this index.
void routine_option(Routine *routine, const char *letters, int index);
RoutineArgument *routine_scalar(Routine *routine, const char *name, const void *pointer,
                                cudaDataType type);
// Consecutive elements. Those of each batch follow those of the last.
RoutineArgument *routine_array(Routine *routine, const char *name, const void *elements,
                               gint64 count);
// These two also add the step.
RoutineArgument *routine_vector(Routine *routine, const char *name, const void *elements, int count,
                                int step);
RoutineArgument *routine_matrix(Routine *routine, const char *name, const void *elements,
                                gint64 rows, gint64 columns, gint64 step);
// A matrix that has these dimensions after the cublasOperation_t has been applied.
RoutineArgument *routine_operand(Routine *routine, const char *name, const void *elements,
                                 int operation, gint64 rows, gint64 columns, gint64 step);
// It must be the last argument. In the host pointer mode, the call waits for it.
RoutineArgument *routine_result(Routine *routine, void *result);
RoutineArgument *routine_scratch(Routine *routine, gint64 count);
RoutineArgument *routine_workspace(Routine *routine);
// An argument starts with the routine's type. These give it that of the real parts, or int.
RoutineArgument *routine_as_real(RoutineArgument *argument);
RoutineArgument *routine_as_int(RoutineArgument *argument);
// Gives the type that an array has in the program's memory.
RoutineArgument *routine_stored_as(RoutineArgument *argument, cudaDataType type,
                                   gboolean is_written);

int routine_submit(Routine *routine);

// For `compute`.

// Calls the routine's function. It ignores any arguments after its own.
void routine_invoke(const Routine *routine, void *arguments);
// Another of OpenBLAS's routines for the same type.
void *routine_find(const Routine *routine, const char *name);
// Copies a matrix of the routine's type. The two may be the same.
void routine_copy(const Routine *routine, int rows, int columns, const void *from, int from_step,
                  void *to, int to_step);
