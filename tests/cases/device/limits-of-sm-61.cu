// args: --arch sm_61
// needs: cpu
#include "architecture-limits.cuh"

int main() { print_limits(); }
