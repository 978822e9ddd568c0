"""An allocation that the system could not honour is an error code. No test touches the memory."""

import contextlib
import os
import pty
import resource
import subprocess
import unittest

from support import PATIENCE_SECONDS, TANDEM, ProgramTest

GIB = 1 << 30
FILL = """
#include <vector>
__global__ void seven(int *p) { *p = 7; }
std::vector<void *> held;
void fill(size_t piece) {
  for (void *p; cudaMalloc(&p, piece) == cudaSuccess;) held.push_back(p);
  printf("%s %zu\\n", cudaGetErrorName(cudaGetLastError()), held.size() * piece);
}
"""
FREE_AND_LAUNCH = """
for (void *p : held) cudaFree(p);
{ int *p; cudaMallocManaged(&p, 4); seven<<<1, 1>>>(p); cudaDeviceSynchronize(); printf("%d", *p); }
"""


def is_sanitized():
    with open(TANDEM, "rb") as program:
        return b"__asan_init" in program.read()


def machine_bytes(field):
    with open("/proc/meminfo") as counters:
        return next(int(line.split()[1]) << 10 for line in counters if line.startswith(field))


class MemoryLimits(ProgramTest):
    def filled(self, cells, limit=None, size=None):
        """How many bytes the cells got before they were refused."""

        def apply():
            if limit is not None:
                resource.setrlimit(limit, (size, size))

        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = self.start(preexec_fn=apply, text=True, **pipes)
        out, errors = process.communicate(FILL + cells + FREE_AND_LAUNCH, PATIENCE_SECONDS)
        self.assertEqual(process.returncode, 0, errors)
        code, got, result = out.split()
        self.assertEqual((code, result), ("cudaErrorMemoryAllocation", "7"))
        return int(got)

    def test_every_kind_of_allocation_refuses_more_than_the_machine_has(self):
        size = machine_bytes("MemTotal")
        calls = ["cudaMalloc(&p, n)", "cudaMallocManaged(&p, n)", "cudaMallocHost(&p, n)"]
        calls += [
            "cudaMallocAsync(&p, n, 0)",
            "cudaMalloc(&p, -1)",
            "cudaMallocPitch(&p, &n, n, n)",
        ]
        cells = f"size_t n = {size}; void *p;\n"
        cells += "".join(f'{{ printf("%d", {call}); cudaGetLastError(); }}\n' for call in calls)
        self.assertEqual(self.tandem(stdin=cells)[0], "2" * len(calls))

    def test_untouched_allocations_add_up(self):
        self.assertLessEqual(self.filled("fill(1 << 28);"), machine_bytes("MemTotal") * 3 // 4)

    def test_ranks_divide_the_machine(self):
        self.environment |= {"OMPI_COMM_WORLD_LOCAL_RANK": "3", "OMPI_COMM_WORLD_LOCAL_SIZE": "4"}
        self.assertLessEqual(self.filled("fill(1 << 26);"), machine_bytes("MemTotal") // 4)

    @unittest.skipIf(is_sanitized(), "the sanitizer maps terabytes")
    def test_under_a_ulimit_enough_memory_is_left_to_continue(self):
        for limit in resource.RLIMIT_AS, resource.RLIMIT_DATA:
            with self.subTest(limit):
                # The host takes so much that the device's usual share no longer fits.
                cells = "void *host = malloc(1 << 30);\nfill(1 << 24);\nint later() { return 1; }\n"
                got = self.filled(cells + "later();", limit, 3 * GIB)
                self.assertTrue(GIB // 2 < got < 2 * GIB, got)

    @unittest.skipIf(is_sanitized(), "the sanitizer maps terabytes")
    def test_a_limit_too_low_to_start_is_reported(self):
        def apply():
            resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20))

        process = self.start(preexec_fn=apply, text=True, stderr=subprocess.PIPE)
        self.assertIn("out of memory", process.communicate(timeout=PATIENCE_SECONDS)[1])
        self.assertEqual(process.returncode, 2)

    @unittest.skipIf(is_sanitized(), "the sanitizer maps terabytes")
    def test_a_prompt_that_runs_out_of_memory_while_starting_exits_with_an_error(self):
        self.environment["TERM"] = "xterm"

        def shows_prompt(kibibytes):
            master, slave = pty.openpty()

            def apply():
                os.login_tty(slave)
                resource.setrlimit(resource.RLIMIT_DATA, (kibibytes << 10,) * 2)

            process = self.start("--cuda-path", "none", preexec_fn=apply, pass_fds=[slave])
            os.close(slave)
            said = b""
            with open(master, "rb", 0) as terminal, contextlib.suppress(OSError):
                while b"tandem> " not in said and (more := terminal.read(4096)):
                    said += more
                    self.assertNotIn(b"started again", said)
            if b"tandem> " not in said:
                self.assertRegex(said, b"tandem: error: .*memory")
                self.assertIn(process.wait(PATIENCE_SECONDS), (1, 2))
            return b"tandem> " in said

        self.tandem("--cuda-path", "none", "-e", "1")  # Fills the cache.
        low, high = 64 << 10, 72 << 10
        while high - low > 16:
            middle = (low + high) // 2
            low, high = (low, middle) if shows_prompt(middle) else (middle, high)
