// args: --arch sm_75
// needs: cpu
#include "architecture-limits.cuh"

int main() { print_limits(); }
