"""Default checking takes a launch whole or in part, and never changes what the launch does."""

import os
import unittest

from support import tandem

PRELUDE = """%check default
#include <cstdio>
template <class T> T *zeros(size_t count) {
  T *data;
  cudaMalloc(&data, count * sizeof(T));
  cudaMemset(data, 0, count * sizeof(T));
  return data;
}
template <class T> T at(T *address) {
  T value;
  cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}
"""


def run(code):
    return tandem("--device", "cpu", "--cuda-path", "none", piped=PRELUDE + code)


class Sampling(unittest.TestCase):
    def assert_quiet(self, code, output):
        ran = run(code)
        self.assertEqual((ran.returncode, ran.stderr, ran.stdout), (0, "", output))

    def assert_warns(self, code, pattern):
        ran = run(code)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        self.assertRegex(ran.stderr, pattern)

    @unittest.skipIf(os.environ.get("TANDEM_SANITIZED"), "one block uses up the time allowed")
    def test_the_last_block_of_a_large_launch_is_checked(self):
        self.assert_warns(
            "__global__ void fill(int *a, int n) {\n"
            "  int i = blockIdx.x * 256 + threadIdx.x;\n"
            "  if (i <= n) a[i] = 1;\n"
            "}\n"
            "fill<<<39063, 256>>>(zeros<int>(10000000), 10000000);\n",
            r"warning: out-of-bounds write.*block \(39062,0,0\), thread \(128,0,0\)",
        )

    def test_the_first_blocks_of_a_large_launch_are_checked(self):
        self.assert_warns(
            "__global__ void count(int *sum) { if (threadIdx.x == 0) *sum += 1; }\n"
            "count<<<40000, 256>>>(zeros<int>(1));\n",
            r"warning: race in global memory",
        )

    def test_a_later_launch_is_checked_if_it_differs(self):
        self.assert_warns(
            "__global__ void fill(int *a) { a[threadIdx.x] = 1; }\n"
            "int *a = zeros<int>(100);\n"
            "for (int i = 0; i < 50; i++) fill<<<1, 100>>>(a);\n"
            "fill<<<1, 101>>>(a);\n",
            r"warning: out-of-bounds write.*thread \(100,0,0\)",
        )

    def test_a_block_that_is_given_up_writes_once(self):
        self.assert_quiet(
            "__global__ void add(int *a, int n) {\n"
            "  for (int i = threadIdx.x; i < n; i += blockDim.x) a[i] += 1;\n"
            "}\n"
            "int *a = zeros<int>(1 << 24);\n"
            "add<<<1, 256>>>(a, 1 << 24);\n"
            'printf("%d %d %d\\n", at(a), at(a + 5000), at(a + (1 << 24) - 1));\n',
            "1 1 1\n",
        )

    def test_a_block_that_the_exact_engine_gives_up_writes_once(self):
        self.assert_quiet(
            "__device__ int walk(int *a, int n) {\n"
            "  return n < 2 ? *a : walk(a, n - 1) + walk(a, n - 2);\n"
            "}\n"
            "__global__ void add(int *a) {\n"
            "  a[threadIdx.x] += 1;\n"
            "  a[64 + threadIdx.x] = walk(a + threadIdx.x, 20);\n"
            "}\n"
            "int *a = zeros<int>(128);\n"
            "add<<<1, 64>>>(a);\n"
            'printf("%d %d\\n", at(a + 63), at(a + 127));\n',
            "1 10946\n",
        )

    def test_a_long_block_with_side_effects_runs_once(self):
        for effect, printed in [
            ("atomicAdd(a + 4096, 1)", "2048 1\n"),
            ('printf("x")', "x2048 0\n"),
        ]:
            with self.subTest(effect=effect):
                self.assert_quiet(
                    "__global__ void add(int *a, int n) {\n"
                    f"  if (threadIdx.x == 0) {effect};\n"
                    "  for (int i = threadIdx.x; i < n; i += blockDim.x) a[i % 4096] += 1;\n"
                    "}\n"
                    "int *a = zeros<int>(4097);\n"
                    "add<<<1, 256>>>(a, 1 << 23);\n"
                    'printf("%d %d\\n", at(a), at(a + 4096));\n',
                    printed,
                )

    def test_what_unchecked_blocks_did_is_not_missed(self):
        self.assert_quiet(
            "__global__ void sum(int *parts, unsigned *done, int *total) {\n"
            "  parts[blockIdx.x] = 1;\n"
            "  __threadfence();\n"
            "  if (atomicAdd(done, 1) == gridDim.x - 1)\n"
            "    for (int i = 0; i < gridDim.x; i += 1000) *total += parts[i];\n"
            "}\n"
            "int *parts, *total = zeros<int>(1);\n"
            "cudaMalloc(&parts, 100000 * sizeof(int));\n"
            "sum<<<100000, 1>>>(parts, zeros<unsigned>(1), total);\n"
            'printf("%d\\n", at(total));\n',
            "100\n",
        )
