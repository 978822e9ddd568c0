__global__ void mode() {
#ifdef DEBUG
  printf("debug %d\n", DETAIL);
#elif LEVEL > 1
  printf("level\n");
#else
  printf("quiet\n");
#endif
}
#ifdef PRECISE
typedef double real;
#define LABEL "double"
#else
typedef float real;
#define LABEL "float"
puts("a statement runs once");
#endif
#ifndef WIDTH
#define WIDTH 4
#endif
void describe() { printf("%s %zu %d\n", LABEL, sizeof(real), WIDTH); }
mode<<<1, 1>>>();
// %%
#define LEVEL 2
mode<<<1, 1>>>();
// %%
#define DETAIL 7
#define DEBUG
mode<<<1, 1>>>();
// %%
#undef DEBUG
mode<<<1, 1>>>();
// %%
#define PRECISE
#define WIDTH 8
describe();
// %%
#undef PRECISE
describe();
// %% Within one cell, directives take effect in the order written.
#define LOCAL
int with() {
#ifdef LOCAL
  return 1;
#endif
  return 0;
}
#undef LOCAL
// %%
#define LOCAL
#undef LOCAL
with()
