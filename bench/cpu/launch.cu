// Launches an empty kernel and waits for it, 1000 times. The total in milliseconds therefore equals
// the time of one launch in microseconds.
#define KERNELS "launch.cuh"
#include "harness.h"

int main() {
  auto unused = upload(std::vector<float>(1));
  measure("empty_launches", unused, 1, [&] {
    for (int i = 0; i < 1000; i++) {
      LAUNCH(nothing, 1, 1, unused);
      finish();
    }
  });
}
