"""--perf with a real perf. It exits with 77 where perf is not allowed to sample."""

import re
import sys
import unittest
from pathlib import Path

from support import TANDEM
from tool_support import ToolTest

RECORD = ["perf", "record", "-e", "cpu-clock:u", "-N", "-operf.data"]
BUSY = """#include <unistd.h>
__global__ void spin_kernel(float *x) { for (int i = 0; i < 30000000; i++) *x = *x * *x + .2f; }
[[gnu::noinline]] void spin_host(int n) { for (volatile int i = 0; i < n; i = i + 1) {} }
float *x; cudaMalloc(&x, 4);
spin_kernel<<<1, 1>>>(x); cudaDeviceSynchronize();
spin_host(200000000);
"""


class Perf(ToolTest):
    def test_a_report_names_host_functions_and_kernels(self):
        self.write("k.cu", BUSY)
        if self.run_tool(*RECORD, "true")[0] != 0:
            self.skipTest("perf is not allowed to sample here")
        tandem = [TANDEM, "--device", "cpu", "--perf", "k.cu", "-e", 'printf("<%d>", getpid());']
        status, out = self.run_tool(*RECORD, "-F", "999", *tandem)
        self.assertEqual(status, 0, out)
        self.addCleanup(Path("/tmp/perf-{}.map".format(*re.findall(r"<(\d+)>", out))).unlink)
        _, report = self.run_tool("perf", "report", "-iperf.data", "--stdio", "--sort", "symbol")
        self.assertIn("spin_host(int)", report)
        self.assertIn("spin_kernel(float*) [kernel]", report)


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
