"""With resource limits, a bad cache or closed output, the program works or says why it cannot."""

import os
import resource
import subprocess
import unittest

from support import PATIENCE_SECONDS, ProgramTest

NONE = ["--cuda-path", "none"]
KERNEL = """__global__ void fill(int *p) { p[threadIdx.x] = threadIdx.x; }
int *p; cudaMallocManaged(&p, 128); fill<<<1, 32>>>(p); cudaDeviceSynchronize();
p[31]
"""
needs_limits = unittest.skipIf(
    os.environ.get("TANDEM_SANITIZED"), "the sanitizers need all the memory that they map"
)


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


class SystemFailures(ProgramTest):
    def attempt(self, code, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = self.start(*NONE, **(pipes | options), text=True)
        return (*process.communicate(code, PATIENCE_SECONDS), process.returncode)

    def test_no_home(self):
        for name in ("HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"):
            self.environment.pop(name, None)
        # Without HOME the account's home folder is used. This setting keeps the test out of it.
        self.environment["XDG_CACHE_HOME"] = "/proc/no such folder"
        self.assertEqual(self.attempt(KERNEL), ("(int) 31\n", "", 0))

    def test_a_cache_that_fills_up_is_left_clean(self):
        self.environment["XDG_CACHE_HOME"] = str(self.folder)
        outcome = self.attempt(KERNEL, preexec_fn=limit(resource.RLIMIT_FSIZE, 1 << 16))
        self.assertEqual(outcome, ("(int) 31\n", "", 0))
        self.assertEqual({path.stat().st_size for path in self.folder.glob("tandem/*")}, {0})

    def test_a_read_only_cache_is_used(self):
        self.environment["XDG_CACHE_HOME"] = str(self.folder)
        self.attempt("1\n")
        cache = self.folder / "tandem"
        before = {path: path.stat().st_ino for path in cache.iterdir()}
        for path in before:
            path.chmod(0o400)
        cache.chmod(0o500)
        self.addCleanup(cache.chmod, 0o700)
        self.assertEqual(self.attempt(KERNEL), ("(int) 31\n", "", 0))
        self.assertEqual(
            [path.stat().st_ino for path in before if path.suffix == ".pch"],
            [node for path, node in before.items() if path.suffix == ".pch"],
        )

    def test_a_closed_pipe_ends_endless_printing(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        on_device = '__global__ void k() { for (;;) printf("again\\n"); }\nk<<<2, 32>>>();\n'
        for code in 'for (;;) puts("again");\n', on_device:
            _, errors, status = self.attempt(code, stdout=writer)
            self.assertEqual(status, 1)
            self.assertIn("standard output was closed", errors)

    def test_interrupts_work_when_no_timer_can_be_created(self):
        code = """#include <csignal>
#include <thread>
{ raise(SIGINT); for (;;) {} }
{ std::thread(abort).detach(); for (;;) {} }
1
"""
        out, errors, _ = self.attempt(code, preexec_fn=limit(resource.RLIMIT_SIGPENDING, 0))
        self.assertEqual(out, "(int) 1\n")
        self.assertRegex(errors, "(?s)interrupted.*aborted, in another thread")

    def test_the_users_own_closed_pipe_is_only_an_error_code(self):
        code = """#include <cerrno>
#include <unistd.h>
int ends[2]; pipe(ends) || close(ends[0]);
write(ends[1], "x", 1) < 0 && errno == EPIPE
"""
        self.assertEqual(self.attempt(code)[::2], ("(bool) true\n", 0))

    def test_output_that_is_lost_is_reported(self):
        with open("/dev/full", "w") as full:
            for way in ({"stdout": full}, {"preexec_fn": lambda: os.close(1)}):
                _, errors, status = self.attempt(KERNEL, **way)
                self.assertEqual(status, 1)
                self.assertIn("not all of standard output", errors)

    @needs_limits
    def test_reaching_a_memory_limit_loses_no_definition(self):
        cap = limit(resource.RLIMIT_DATA, 400 << 20)
        for exhaust in ("for (;;) kept = new int[1000];", "while ((kept = malloc(16)));"):
            code = f"int four() {{ return 4; }}\nvoid *volatile kept;\n{exhaust}\nfour()\nfour()\n"
            out, errors, _ = self.attempt(code, preexec_fn=cap)
            self.assertIn("(int) 4\n", out)
            self.assertIn("out of memory", errors)

    @needs_limits
    def test_running_out_inside_a_runtime_call_or_a_kernel_leaves_no_lock_held(self):
        start = """
        __global__ void small(int n) { while (n--) malloc(1); }
        __global__ void unbuilt(float *p) { *p = sinf(*p); }
        void *volatile kept;
        small<<<1, 32>>>(1);
        """
        uses = [
            "unbuilt<<<1, 1>>>(nullptr);",
            "small<<<1, 32>>>(1 << 20); cudaDeviceSynchronize();",
        ]
        uses += ["for (cudaStream_t s;;) cudaStreamCreate(&s);"]
        for use in uses:
            with self.subTest(use):
                code = f"{start}{{ while ((kept = malloc(4000))); {use} }}\n{KERNEL}"
                cap = limit(resource.RLIMIT_DATA, 300 << 20)
                out, errors, _ = self.attempt(code, preexec_fn=cap)
                self.assertEqual(out, "(int) 31\n")
                self.assertRegex(errors, "tandem: error: .*out of memory")

    @needs_limits
    def test_it_runs_under_an_address_space_limit(self):
        outcome = self.attempt(KERNEL, preexec_fn=limit(resource.RLIMIT_AS, 8 << 30))
        self.assertEqual(outcome, ("(int) 31\n", "", 0))
