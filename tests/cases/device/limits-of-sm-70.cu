// args: --arch sm_70
// needs: cpu
#include "architecture-limits.cuh"

int main() { print_limits(); }
