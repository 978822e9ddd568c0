#!/usr/bin/env python3
"""Times tandem_complete beside compiling a small kernel cell, in one interpreter.

The cell is only compiled, to IR on both sides: nothing is launched, so no machine code is made.
Each figure is a median. The calls are interleaved, so that load on the machine affects all equally.
"""

import argparse
import ctypes
import statistics
import sys
import time
from pathlib import Path

ROUNDS = 40
SETUP = "#include <vector>\nstruct Point { float x, y; };\nstd::vector<Point> points;"
KERNEL = """__global__ void saxpy_NUMBER(int count, float a, const float *x, float *y) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) y[index] = a * x[index] + y[index] + NUMBER;
}
"""
DRAFTS = {
    "a local in a kernel": KERNEL[: KERNEL.index("x] = a")].replace("NUMBER", "0"),
    "a member": "points.pu",
    "a runtime call": "cudaMall",
    "a namespace's name": "std::vec",
    "all of std::": "std::",
    "one letter": "c",
    "a header": "#include <vec",
}
# Lets the compilers make their checkpoints, as the pause between keystrokes does.
PAUSE_SECONDS = 0.02


class Completion(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in ("start", "end", "candidates", "count")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tandem", type=Path)
    library = ctypes.CDLL(parser.parse_args().tandem.resolve().parent / "lib/libtandem.so")
    library.tandem_create.restype = ctypes.c_void_p
    library.tandem_evaluate.restype = ctypes.POINTER(ctypes.c_int)
    library.tandem_complete.restype = ctypes.POINTER(Completion)
    interpreter = ctypes.c_void_p(library.tandem_create(None, None) or sys.exit("cannot start"))

    def evaluate(code: str) -> float:
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        if library.tandem_evaluate(interpreter, code.encode())[0] != 0:
            sys.exit(f"failed: {code}")
        return time.perf_counter() - start

    def complete(code: str) -> float:
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        if not library.tandem_complete(interpreter, code.encode(), ctypes.c_size_t(len(code)))[
            0
        ].count:
            sys.exit(f"nothing completes {code}")
        return time.perf_counter() - start

    evaluate(SETUP)
    rounds = [
        [evaluate(KERNEL.replace("NUMBER", str(number))), *map(complete, DRAFTS.values())]
        for number in range(ROUNDS)
    ]
    cell, *completions = map(statistics.median, zip(*rounds, strict=True))
    library.tandem_destroy(interpreter)
    for name, seconds in zip(DRAFTS, completions, strict=True):
        print(
            f"complete {name:20} {seconds * 1e3:6.2f} ms   kernel cell {cell * 1e3:6.2f} ms"
            f" {cell / seconds:6.1f}x"
        )


if __name__ == "__main__":
    main()
