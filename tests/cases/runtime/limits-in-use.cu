// The sizes of the heap and of printf's buffer are fixed by the first kernel that uses them.
// needs: cpu
#define SHOW(what, call) printf("%s: %s\n", what, cudaGetErrorName(call)), cudaGetLastError()

__global__ void quiet() {}
__global__ void speak(bool does) { if (does) printf("spoken\n"); }
__global__ void take(void **place) { *place = malloc(16); }

void resize(size_t size) {
  cudaDeviceSynchronize();
  SHOW("printf", cudaDeviceSetLimit(cudaLimitPrintfFifoSize, size));
  SHOW("heap", cudaDeviceSetLimit(cudaLimitMallocHeapSize, size));
}

int main() {
  void **place;
  cudaMalloc(&place, sizeof *place);
  quiet<<<1, 1>>>();
  resize(20 << 20);
  speak<<<1, 1>>>(false);
  resize(21 << 20);
  take<<<1, 1>>>(place);
  resize(22 << 20);
  resize(21 << 20);
  cudaDeviceReset();
  resize(23 << 20);
}
