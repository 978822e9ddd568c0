// A module of several kernels and variables, for driver_test.cpp. It needs no CUDA headers.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define CONSTANT __attribute__((constant))
#define SHARED __attribute__((shared))

struct Link {
  const Link *next;
  int value;
};

DEVICE int counter = 40;
DEVICE char zeros[1 << 20];
DEVICE __attribute__((aligned(4096))) char page[3] = {1, 2, 3};
CONSTANT int factors[2] = {2, 3};
DEVICE int *pointer_to_counter = &counter;
DEVICE const char *text = "abc";
extern DEVICE Link second;
DEVICE Link first = {&second, 1};
DEVICE Link second = {&first, 2};

DEVICE int next_ticket() {
  static int ticket = 100;
  return ticket++;
}

KERNEL increment(int *) { ++*pointer_to_counter; }

KERNEL scale(int *result) { *result = counter * factors[1]; }

KERNEL follow(int *result) {
  *result = text[1] * 100 + first.next->value * 10 + first.next->next->value;
}

KERNEL draw(int *result) { *result = next_ticket(); }

KERNEL draw_twice(int *result) {
  SHARED volatile int tickets[256];
  tickets[0] = next_ticket();
  *result = tickets[0] + next_ticket();
}

template <int N> __attribute__((global)) void store(int *result) { *result = N; }
template __attribute__((global)) void store<5>(int *);

KERNEL wait_for(volatile int *flag) {
  while (!*flag) {
  }
}

extern "C" DEVICE void missing_function();
KERNEL calls_missing() { missing_function(); }
