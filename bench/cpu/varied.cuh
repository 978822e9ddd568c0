// The kernels of varied.cu. GLOBAL is empty in CUDA, and marks global pointers in OpenCL.

__global__ void scan(GLOBAL const int *in, GLOBAL int *out) {
  __shared__ int sums[256];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  sums[t] = in[i];
  __syncthreads();
  for (int step = 1; step < blockDim.x; step *= 2) {
    int before = t >= step ? sums[t - step] : 0;
    __syncthreads();
    sums[t] += before;
    __syncthreads();
  }
  out[i] = sums[t];
}

// A work-efficient scan: an up-sweep with growing strides, and then a down-sweep.
__global__ void tree_scan(GLOBAL const int *in, GLOBAL int *out) {
  __shared__ int tree[512];
  int t = threadIdx.x, start = blockIdx.x * 512, stride = 1;
  tree[2 * t] = in[start + 2 * t];
  tree[2 * t + 1] = in[start + 2 * t + 1];
  for (int busy = 256; busy > 0; busy /= 2, stride *= 2) {
    __syncthreads();
    if (t < busy)
      tree[stride * (2 * t + 2) - 1] += tree[stride * (2 * t + 1) - 1];
  }
  if (t == 0)
    tree[511] = 0;
  for (int busy = 1; busy < 512; busy *= 2) {
    stride /= 2;
    __syncthreads();
    if (t < busy) {
      int left = stride * (2 * t + 1) - 1, right = left + stride, kept = tree[left];
      tree[left] = tree[right];
      tree[right] += kept;
    }
  }
  __syncthreads();
  out[start + 2 * t] = tree[2 * t];
  out[start + 2 * t + 1] = tree[2 * t + 1];
}

__global__ void bitonic_sort(GLOBAL const int *in, GLOBAL int *out) {
  __shared__ int keys[256];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  keys[t] = in[i];
  __syncthreads();
  for (int size = 2; size <= blockDim.x; size *= 2)
    for (int gap = size / 2; gap > 0; gap /= 2) {
      int other = t ^ gap;
      if (other > t) {
        int mine = keys[t], theirs = keys[other];
        if ((mine > theirs) == ((t & size) == 0)) {
          keys[t] = theirs;
          keys[other] = mine;
        }
      }
      __syncthreads();
    }
  out[i] = keys[t];
}

__global__ void rank_sort(GLOBAL const int *in, GLOBAL int *out) {
  __shared__ int keys[128];
  int t = threadIdx.x, start = blockIdx.x * 128, key = in[start + t], rank = 0;
  keys[t] = key;
  __syncthreads();
  for (int j = 0; j < 128; j++)
    rank += keys[j] < key || (keys[j] == key && j < t);
  out[start + rank] = key;
}

__global__ void sparse_rows(int rows, GLOBAL const int *starts, GLOBAL const int *columns,
                            GLOBAL const float *values, GLOBAL const float *x, GLOBAL float *y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows)
    return;
  float sum = 0;
  for (int j = starts[row]; j < starts[row + 1]; j++)
    sum += values[j] * x[columns[j]];
  y[row] = sum;
}

__global__ void binary_search(int n, GLOBAL const int *sorted, GLOBAL const int *keys,
                              GLOBAL int *places) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i], low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  places[i] = low;
}

__global__ void softplus(int n, GLOBAL const float *in, GLOBAL float *out) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    out[i] = logf(1 + expf(8 * in[i] - 4));
}

__global__ void softmax(int width, GLOBAL const float *in, GLOBAL float *out) {
  __shared__ float partial[128];
  int t = threadIdx.x, start = blockIdx.x * width;
  float sum = 0;
  for (int i = t; i < width; i += 128)
    sum += expf(in[start + i]);
  partial[t] = sum;
  __syncthreads();
  for (int step = 64; step > 0; step /= 2) {
    if (t < step)
      partial[t] += partial[t + step];
    __syncthreads();
  }
  for (int i = t; i < width; i += 128)
    out[start + i] = expf(in[start + i]) / partial[0];
}

// Most threads return early, in different iterations.
__global__ void smallest_factor(int n, GLOBAL int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, number = 2 * i + 3;
  if (i >= n)
    return;
  for (int factor = 3; factor < 64 && factor * factor <= number; factor += 2)
    if (number % factor == 0) {
      out[i] = factor;
      return;
    }
  out[i] = 1;
}

// Launched with blocks narrower than a warp.
__global__ void polynomial(int degree, GLOBAL const float *in, GLOBAL float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i], sum = 0;
  for (int k = 0; k <= degree; k++)
    sum = sum * x + in[k];
  out[i] = sum;
}

__global__ void normalize4(GLOBAL const float4 *in, GLOBAL float4 *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 v = in[i];
  float scale = rsqrtf(v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w + 0.01f);
  v.x *= scale, v.y *= scale, v.z *= scale, v.w *= scale;
  out[i] = v;
}

__global__ void blur(int n, int radius, GLOBAL const float *in, GLOBAL float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n)
    return;
  float sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++)
      sum += in[min(max(y + dy, 0), n - 1) * n + min(max(x + dx, 0), n - 1)];
  out[y * n + x] = sum;
}

__global__ void grayscale(int n, GLOBAL const unsigned char *rgb, GLOBAL unsigned char *gray) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    gray[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) / 256;
}

__global__ void naive_matmul(int n, GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *c) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < n && column < n) {
    float sum = 0;
    for (int k = 0; k < n; k++)
      sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
  }
}

// Each of 256 threads keeps an 8-by-8 tile of a 128-by-128 block in registers.
__global__ void register_matmul(int n, GLOBAL const float *a, GLOBAL const float *b,
                                GLOBAL float *c) {
  __shared__ float left[8][128];
  __shared__ float right[8][128];
  int t = threadIdx.x, x = t % 16 * 8, y = t / 16 * 8;
  int top = blockIdx.y * 128, side = blockIdx.x * 128;
  float sums[8][8] = {{0}};
  for (int step = 0; step < n; step += 8) {
    for (int i = 0; i < 4; i++) {
      left[t % 8][t / 8 + 32 * i] = a[(top + t / 8 + 32 * i) * n + step + t % 8];
      right[t / 128 + 2 * i][t % 128] = b[(step + t / 128 + 2 * i) * n + side + t % 128];
    }
    __syncthreads();
    for (int k = 0; k < 8; k++) {
#pragma unroll
      for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 8; j++)
          sums[i][j] += left[k][y + i] * right[k][x + j];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 8; i++)
#pragma unroll
    for (int j = 0; j < 8; j++)
      c[(top + y + i) * n + side + x + j] = sums[i][j];
}
