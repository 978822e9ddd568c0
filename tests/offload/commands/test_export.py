"""%export, judged by the linkers and NVIDIA's tools, and by running what they make."""

import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from support import ProgramTest

NVCC = shutil.which("nvcc")
LIBRARIES = NVCC and Path(NVCC).resolve().parents[1] / "lib64"

# Each of these has a history, which must not show.
SESSION = """#include <string>
#include <vector>
struct Box { int a; };
__constant__ float factor = 1;
__constant__ float factor = 2;
__managed__ int tally[4];
__device__ int old_helper() { return 111; }
__global__ void fill(int n, Box *box) { box->a = n * old_helper(); }
struct Box { double pad; int a; };
__global__ void fill(int n, Box *box) { box->a = n * factor + (tally[2] ^ 222); }
template <class T> __global__ void put(int n, T *to) { *to = n; }
static __global__ void hidden(int n) { tally[0] = n; }
float *out; cudaMalloc(&out, 4); put<<<1, 1>>>(1, out);
std::vector<int> table(3, 1);
std::vector<int> table(4, 10);
table[0] = 999;
static std::string word = "hello";
struct Farewell { ~Farewell() { puts("farewell"); } } farewell;
int total() { return 0; }
int total() { int s = word.size(); for (int v : table) s += v; return s; }
extern "C" int launch(int n) {
  float three = 3;
  cudaMemcpyToSymbol(factor, &three, sizeof three);
  fill<<<2, 32>>>(n, nullptr);
  hidden<<<1, 1>>>(n);
  return cudaGetLastError();
}
void set_tally(int n) { tally[2] = n; }
int main() { puts("own main"); }
"""
DECLARATIONS = """#include <cstdio>
struct Box;
int total();
void set_tally(int);
extern "C" int launch(int);
const char *word = "the program's own";
"""


class Export(ProgramTest):
    def run_program(self, *words):
        ran = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        return ran.stdout

    def export(self, *names, options=()):
        commands = "".join(f"%export {name}\n" for name in names)
        _, errors = self.tandem(*options, stdin=SESSION + commands)
        self.assertNotIn("warning", errors)

    def test_object_registers_and_launches(self):
        self.export("my kernels.o", options=["--cuda-path", "none"])
        self.write(
            "main.cpp",
            DECLARATIONS + 'int main() { printf("%d\\n", total()); set_tally(8); launch(5); }',
        )
        self.run_program("cc", "-c", str(Path(__file__).with_name("recording_cudart.c")))
        for linker in "bfd", "lld":
            inputs = ["main.cpp", "my kernels.o", "recording_cudart.o"]
            self.run_program("clang++-22", f"-fuse-ld={linker}", *inputs)
            self.assertEqual(
                self.run_program("./a.out").splitlines(),
                [
                    "45",
                    "copy to factor",
                    "_Z4filliP3Box<<<2, 32>>>(5) with 8 managed",
                    "_ZL6hiddeni<<<1, 1>>>(5) with 8 managed",
                    "farewell",
                    "unregistered",
                ],
            )
        self.run_program("c++", "my kernels.o", "recording_cudart.o")
        self.assertRegex(self.run_program("./a.out"), "^own main\n")

    @unittest.skipUnless(NVCC, "needs NVIDIA's toolkit")
    def test_programs_link_with_libcudart(self):
        self.export("k.o", "libk.so")
        report = 'printf("%d %s\\n", total(), cudaGetErrorName((cudaError_t)launch(1)));'
        # With no GPU the runtime has accepted the registrations, and misses only its driver.
        expected = r"^45 cuda(Success|ErrorInsufficientDriver|ErrorNoDevice)\nfarewell\n$"
        self.write("main.cpp", f"#include <cuda_runtime.h>\n{DECLARATIONS} int main() {{{report}}}")
        cuda = [f"-I{LIBRARIES}/../include", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}"]
        for code in ["k.o"], ["-L.", "-lk", "-Wl,-rpath,$ORIGIN"]:
            self.run_program("c++", "main.cpp", *code, *cuda, "-lcudart")
            self.assertRegex(self.run_program("./a.out"), expected)
        loader = "import ctypes; print(ctypes.CDLL('./libk.so')._Z5totalv(), flush=True)"
        self.assertEqual(self.run_program(sys.executable, "-c", loader), "45\nfarewell\n")

        kernels = (
            "__global__ void fill(int, Box *); template <class T> __global__ void put(int, T *);"
        )
        launches = "if (0 == total()) { fill<<<1, 1>>>(1, nullptr); put<<<1, 1>>>(1, (float *)0); }"
        self.write("main.cu", f"{DECLARATIONS}{kernels} int main() {{ {launches} {report} }}")
        self.run_program(NVCC, "-static-global-template-stub=false", "main.cu", "k.o")
        self.assertRegex(self.run_program("./a.out"), expected)

    def test_device_formats(self):
        self.export("k.ptx", "k.fatbin", "k.ll", "k.bc", options=["--arch", "sm_90"])
        ptx = (self.folder / "k.ptx").read_text()
        for part in (
            ".target sm_90",
            "_Z4filliP3Box(",
            "_Z3putIfEviPT_(",
            ".managed",
            "222",
            " factor",
        ):
            self.assertIn(part, ptx)
        self.assertNotRegex(ptx, r"111|\$__|__t\d")
        self.assertIn(ptx.encode(), (self.folder / "k.fatbin").read_bytes())
        self.run_program("llvm-as-22", "k.ll", "-o", "again.bc")
        texts = [self.run_program("llvm-dis-22", name, "-o", "-") for name in ("k.bc", "again.bc")]
        self.assertEqual(*(text.partition("\n")[2] for text in texts))
        self.assertIn("define ptx_kernel void @_Z4filliP3Box(", texts[0])
        if NVCC:
            self.run_program(Path(NVCC).with_name("ptxas"), "-arch=sm_90", "k.ptx")

    def test_what_only_the_interpreter_has_is_refused(self):
        cells = "void draw(float *v) { tandem::plot(v, 4); }\n%export k.o\n"
        self.assertIn("only the interpreter has", self.tandem(stdin=cells, status=1)[1])

    def test_a_failure_leaves_the_file(self):
        kept = self.write("k.ptx", "kept")
        cells = "%export k.txt\n%export none/k.ll\n__device__ int later();\n"
        cells += "__global__ void k(int *p) { *p = later(); }\n%export k.ptx\n1 + 1\n"
        out, errors = self.tandem(stdin=cells, status=1)
        self.assertRegex(errors, r"(?s)'k.txt': end it in .ptx.*none/k.ll.*undefined.*'later\(\)'")
        self.assertEqual((out, kept.read_text()), ("(int) 2\n", "kept"))


if __name__ == "__main__":
    unittest.main()
