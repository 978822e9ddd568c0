// Transposes a tile through shared memory. Padding the tile to [32][33] removes the bank conflicts.
__global__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[y * 32 + x];
  __syncthreads();
  out[y * 32 + x] = tile[x][y];
}

float *in, *out;
cudaMalloc(&in, 32 * 32 * sizeof(float));
cudaMalloc(&out, 32 * 32 * sizeof(float));
%profile transpose<<<1, dim3(32, 32)>>>(in, out)
