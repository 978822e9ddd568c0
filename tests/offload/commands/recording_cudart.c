// Stands in for libcudart where there is no GPU. It checks each registered name against the
// fatbin's PTX, and prints what a launch or a copy to a variable would hand to the driver.
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FATBIN_HEADERS = 88 };

typedef struct {
  unsigned x, y, z;
} Dim3;

static struct {
  const void *host;
  const char *name;
} names[64];
static int count;
static void **managed;
static size_t managed_size;
static Dim3 grid, block;

void *__cudaRegisterFatBinary(char **wrapper) {
  assert(*(unsigned *)wrapper == 0x466243b1 && *(unsigned *)wrapper[1] == 0xBA55ED50);
  return wrapper[1] + FATBIN_HEADERS;
}

void __cudaRegisterFatBinaryEnd(const char *ptx) { assert(strstr(ptx, ".target")); }

void __cudaUnregisterFatBinary(const char *ptx) { puts(ptx ? "unregistered" : "no handle"); }

static void add(const char *ptx, const void *host, const char *name) {
  assert(strstr(ptx, name) && count < 64);
  names[count].host = host;
  names[count++].name = name;
}

static const char *name_of(const void *host) {
  for (int i = 0; i < count; i++)
    if (names[i].host == host)
      return names[i].name;
  return "something unregistered";
}

void __cudaRegisterFunction(const char *ptx, const void *host, const char *name) {
  add(ptx, host, name);
}

void __cudaRegisterVar(const char *ptx, const void *host, const char *name) {
  add(ptx, host, name);
}

void __cudaRegisterManagedVar(const char *ptx, void **host, const char *address, const char *name,
                              int is_external, size_t size, int is_constant, int is_global) {
  assert(address && !is_external && size == 4 * sizeof(int) && !is_constant && !is_global);
  add(ptx, host, name);
  managed = host;
  managed_size = size;
}

char __cudaInitModule(void) {
  if (!*managed)
    *managed = calloc(1, managed_size);
  return 1;
}

unsigned __cudaPushCallConfiguration(Dim3 new_grid, Dim3 new_block) {
  grid = new_grid;
  block = new_block;
  return 0;
}

int __cudaPopCallConfiguration(Dim3 *old_grid, Dim3 *old_block) {
  *old_grid = grid;
  *old_block = block;
  return 0;
}

// Every kernel of the test takes an int first.
int cudaLaunchKernel(const void *host, Dim3 blocks, Dim3 threads, void **arguments) {
  printf("%s<<<%u, %u>>>(%d) with %d managed\n", name_of(host), blocks.x, threads.x,
         *(int *)arguments[0], managed && *managed ? ((int *)*managed)[2] : -1);
  return 0;
}

int cudaMemcpyToSymbol(const void *host) { return printf("copy to %s\n", name_of(host)) < 0; }

int cudaGetLastError(void) { return 0; }
