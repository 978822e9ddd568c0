// args: --arch sm_86
// needs: cpu
#include "architecture-limits.cuh"

int main() { print_limits(); }
