struct Size { int n; };
__device__ int read(Size size) { return size.n; }
struct Shape { __device__ virtual int area() const { return read({2}); } };
__device__ __noinline__ int call(const Shape &shape) { return shape.area(); }
__global__ void show() { printf("%d\n", call(Shape())); }
show<<<1, 1>>>();
// %% The first Shape::area() calls a function that no longer exists.
struct Size { long n; };
struct Shape { int extra = 3; __device__ virtual int area() const { return read({extra}); } };
show<<<1, 1>>>();
