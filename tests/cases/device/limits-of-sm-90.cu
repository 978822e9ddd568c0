// args: --arch sm_90
// needs: cpu
#include "architecture-limits.cuh"

int main() { print_limits(); }
