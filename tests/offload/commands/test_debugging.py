"""-g with a real gdb, and the map that --perf writes."""

import re
import unittest
from pathlib import Path

from support import TANDEM
from tool_support import ToolTest

PROGRAM = """struct Pair { int a; float b; };
__device__ int bias = 7;
__device__ float weigh(float v, Pair p) {
  float w = v * p.b;
  return w + p.a + bias;
}
__global__ void scale(float *x, Pair p) {
  __shared__ float tile[64];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int few[3] = {i, i + 1, i + 2};
  tile[threadIdx.x] = x[i];
  __syncthreads();
  x[i] = weigh(tile[63 - threadIdx.x], p) + few[1];
}
int offset = 5;
// %%
int sum(const float *v, int n) {
  int s = 0;
  for (int k = 0; k < n; k++)
    s += v[k];
  return s + offset;
}
// %%
float h[128], *d;
for (int i = 0; i < 128; i++) h[i] = i;
cudaMalloc(&d, sizeof h);
cudaMemcpy(d, h, sizeof h, cudaMemcpyHostToDevice);
// %%
scale<<<2, 64>>>(d, Pair{1, 2});
cudaMemcpy(h, d, sizeof h, cudaMemcpyDeviceToHost);
printf("h[67] is %g, and the sum %d\\n", h[67], sum(h, 3));
"""


class Debugging(ToolTest):
    def gdb(self, commands, *arguments, stdin=""):
        script = self.write("commands", "\n".join(["set breakpoint pending on", *commands]))
        tandem = [TANDEM, "--device", "cpu", "-g", *arguments]
        status, out = self.run_tool(
            "gdb", "-batch", "-nx", "-x", script, "--args", *tandem, stdin=stdin
        )
        self.assertEqual(status, 0, out)
        self.assertIn("exited normally", out)
        self.assertEqual(list(self.folder.glob("tandem-*")), [])
        return out

    def assert_values(self, out, values):
        self.assertEqual(re.findall(r"^\$\d+ = (.*)$", out, re.MULTILINE), values, out)

    def test_a_kernel(self):
        self.write("k.cu", PROGRAM)
        commands = ["break k.cu:13 if threadIdx.x == 3 && blockIdx.x == 1", "run"]
        commands += [f"print {name}" for name in ("i", "few", "p", "x[i]", "tile[2]", "blockDim")]
        commands += ["step", "next", "backtrace", "print v", "print w", "print bias"]
        out = self.gdb([*commands, "set var w = 1000", "continue"], "k.cu")
        in_kernel = ["67", "{67, 68, 69}", "{a = 1, b = 2}", "67", "66", "{x = 64, y = 1, z = 1}"]
        self.assert_values(out, [*in_kernel, "124", "248", "7"])
        self.assertRegex(out, r"#0 +weigh \(v=124, .* at \S*k.cu:5\n#1 +scale \(.* at \S*k.cu:13\n")
        self.assertIn("h[67] is 1076,", out)

    def test_host_code(self):
        self.write("sub/k.cu", PROGRAM)
        commands = ["break k.cu:27", "break k.cu:20 if k == 2", "run", "print h[8]"]
        commands += ["continue", "backtrace 2", "print s", "print v[k]", "print offset"]
        out = self.gdb([*commands, "set var offset = -s - v[k]", "continue"], "sub/k.cu")
        self.assert_values(out, ["8", "269", "133", "5"])
        self.assertRegex(
            out, r"#0 +sum \(v=\w+, n=3\) at \S*sub/k.cu:20\n#1 .* at \S*sub/k.cu:31\n"
        )
        self.assertIn("20\t    s += v[k];", out)
        self.assertIn("h[67] is 324, and the sum 0", out)

    def test_cells_that_are_in_no_file(self):
        cells = "int f(int v) {\n  int old = v + 1;\n  return old;\n}\nint other = f(1) - 1;\n"
        cells += "int f(int v) {\n  int young = v * 10;\n  return young;\n}\nother++;\nf(other)\n"
        commands = ["break '<stdin>':8", "run", "print young", "continue"]
        out = self.gdb(commands, stdin=cells)
        self.assert_values(out, ["20"])
        self.assertIn("8\t  return young;", out)

    def test_a_cell_with_a_space_in_its_name(self):
        kernel = '__global__ void k(int n) {\n  int twice = 2 * n;\n  printf("%d", twice);\n}'
        commands = ["break '<argument 1>':3", "run", "print twice", "continue"]
        out = self.gdb(commands, "-e", kernel, "-e", "k<<<1, 1>>>(21);")
        self.assert_values(out, ["42"])
        self.assertIn("3\t  printf(", out)

    def test_faults_are_reported_as_without_it(self):
        cells = "void set(int *p) { *p = 1; }\nint *d; cudaMalloc(&d, 4); set(d);\n"
        cells += "__global__ void k(int *p) { *p = 1; }\nint host; k<<<1, 1>>>(&host);\n%info k\n"
        out, errors = self.tandem("-g", stdin=cells, status=1)
        self.assertRegex(errors, r"(?s)^<stdin>:1: error: [^\n]*device pointer.*illegal")
        self.assertIn("exact engine: with -g", out)

    def test_the_map_is_written_only_when_asked_for(self):
        cells = "int f() { return getpid(); }\n" + "int f() { return getpid(); }\nf()\n" * 2
        for options in [], ["--perf"]:
            out, _ = self.tandem(*options, stdin="#include <unistd.h>\n" + cells)
            path = Path(f"/tmp/perf-{out.split()[-1]}.map")
            self.assertEqual(path.exists(), bool(options))
        self.addCleanup(path.unlink)
        rows = [line.split(" ", 2) for line in path.read_text().splitlines()]
        self.assertEqual([name for _, _, name in rows].count("f()"), 2)
        self.assertEqual(len({address for address, _, _ in rows}), len(rows))


if __name__ == "__main__":
    unittest.main()
