// Kernels whose counts follow from the CUDA programming guide. Tests find a line by its comment.
__global__ void strided(const float *in, float *out, int stride, int offset) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * in[i * stride + offset] + 1; // strided
}

__global__ void transpose_directly(const float *in, float *out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * n + y] = in[y * n + x]; // directly
}

template <int PAD> __global__ void transpose_by_tiles(const float *in, float *out, int n) {
  __shared__ float tile[32][32 + PAD];
  int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += blockDim.y)
    tile[y][x] = in[(top + y) * n + left + x]; // rows
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += blockDim.y)
    out[(left + y) * n + top + x] = tile[x][y]; // columns
}

template <class T> __global__ void banks(T *out, int stride) {
  __shared__ T words[32 * 33];
  for (int i = threadIdx.x; i < 32 * 33; i += 32)
    words[i] = {};
  __syncthreads();
  out[threadIdx.x] = words[threadIdx.x * stride]; // banks
}

__global__ void vectors(const float4 *in, float4 *out) {
  float4 value = in[threadIdx.x]; // vector load
  value.x = value.y * value.z;
  value.w = sqrtf(value.w);
  out[threadIdx.x] = value; // vector store
}

struct Point {
  float x, y, z;
};
__global__ void structures(const Point *in, Point *out) {
  out[threadIdx.x] = in[threadIdx.x]; // structures
}

__global__ void branches(float *out) {
  if (threadIdx.x % 2) // by lane
    out[threadIdx.x] = 1; // odd lanes
  if (threadIdx.x / 32 == 1) // by warp
    out[threadIdx.x] = 2;
  for (int iteration = 0; iteration < threadIdx.x % 4; iteration++) // uneven
    out[threadIdx.x] += 1; // iterations
  out[64 + threadIdx.x] = 3; // together again
}

__global__ void skips_laps(float *out) {
  int iteration = 0;
  while (iteration < 4) {
    if ((threadIdx.x + iteration++) % 2)
      continue;
    out[iteration * 32 + threadIdx.x] = 1; // every other iteration
  }
}

__constant__ float taps[4];
__device__ float twice(const float *place) {
  return 2 * __ldg(place); // callee
}
__global__ void others(const float *in, float *out, int tap) {
  float local[4] = {1, 2, 3, 4};
  float weight = taps[tap] * local[tap]; // not memory
  atomicAdd(out, weight + twice(in + threadIdx.x)); // atomic
}
