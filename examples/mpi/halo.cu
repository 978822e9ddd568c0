// Heat spreads over a plate, whose rows are divided among the ranks. After each step a rank sends
// its first and last rows to its neighbours, who keep them as their halo.
//
//   mpirun -n 4 tandem halo.cu -lmpi [-- STEPS]
//
// The result is the same for any number of ranks.
#include <mpi.h>
#include <utility>
#include <vector>

constexpr int WIDTH = 256, HEIGHT = 250;

void check(cudaError_t status) {
  if (status == cudaSuccess)
    return;
  fprintf(stderr, "halo: %s\n", cudaGetErrorString(status));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// Rows 0 and rows + 1 are the halo. The plate's left edge is kept hot, and its other edges cold.
__global__ void spread(const double *now, double *next, int rows) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= WIDTH || y > rows)
    return;
  int i = y * WIDTH + x;
  double left = x > 0 ? now[i - 1] : 100, right = x < WIDTH - 1 ? now[i + 1] : 0;
  next[i] = (left + right + now[i - WIDTH] + now[i + WIDTH]) / 4;
}

// Exchanges a row through host memory, so that MPI need not be CUDA-aware.
void pass_row(const double *row, int to, double *halo, int from) {
  double buffer[WIDTH];
  check(cudaMemcpy(buffer, row, sizeof buffer, cudaMemcpyDeviceToHost));
  MPI_Sendrecv_replace(buffer, WIDTH, MPI_DOUBLE, to, 0, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (from != MPI_PROC_NULL)
    check(cudaMemcpy(halo, buffer, sizeof buffer, cudaMemcpyHostToDevice));
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, ranks, steps = argc > 1 ? atoi(argv[1]) : 200;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  int rows = HEIGHT * (rank + 1) / ranks - HEIGHT * rank / ranks;

  // Tandem has already made this rank's own GPU the current device.
  double *now, *next;
  for (double **plate : {&now, &next}) {
    check(cudaMalloc(plate, (rows + 2) * WIDTH * sizeof(double)));
    check(cudaMemset(*plate, 0, (rows + 2) * WIDTH * sizeof(double)));
  }
  for (int step = 0; step < steps; step++) {
    spread<<<dim3(WIDTH / 32, (rows + 7) / 8), dim3(32, 8)>>>(now, next, rows);
    check(cudaGetLastError());
    std::swap(now, next);
    pass_row(now + WIDTH, above, now + (rows + 1) * WIDTH, below);
    pass_row(now + rows * WIDTH, below, now, above);
  }

  std::vector<double> own(rows * WIDTH);
  check(cudaMemcpy(own.data(), now + WIDTH, own.size() * sizeof(double), cudaMemcpyDeviceToHost));
  double heat = 0, total = 0;
  for (double temperature : own)
    heat += temperature;
  MPI_Reduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0)
    printf("mean temperature after %d steps: %.6f\n", steps, total / (WIDTH * HEIGHT));
  check(cudaFree(now));
  check(cudaFree(next));
  MPI_Finalize();
}
