// The empty kernel of launch.cu. GLOBAL marks global pointers for the OpenCL peer.
__global__ void nothing(GLOBAL float *unused) {}
