using Field = long;
struct Base { __device__ virtual int get() const { return 1; } };
struct Derived : Base {};
__device__ int call(const Base &base) { return base.get(); }
__global__ void show() { printf("%d\n", call(Derived())); }
show<<<1, 1>>>();
// %% The classes are compiled twice here, and nothing of the first time must be left to link.
struct Base { Field field; __device__ virtual int get() const { return 2; } };
struct Derived : virtual Base { __device__ int get() const final { return sizeof field; } };
__device__ int call(const Base &base) { return base.get(); }
using Field = short;
show<<<1, 1>>>();
