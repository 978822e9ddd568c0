#!/usr/bin/env python3
"""Runs every intrinsic and math function that only computes, with both sets of headers.

On the CPU device, Tandem's own headers must give the same bits that the toolkit's give, for the
edge values of each argument's type and for random ones.
usage: test_intrinsic_values.py [REGEX]
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import support
from intrinsics import ARCH, INCLUDES, UNDOCUMENTED, Signature, list_signatures

ROWS = 2048
IN_ONE_KERNEL = 60
STATEFUL = re.compile(
    r"atomic|sync|^__ld|^__st|clock|__pm|prof_|__trap|brkpt|fence|sleep|activemask|[cC]luster|cvta"
    r"|__is[A-Z]|^make_(?!half|bfloat)|__nv_a|^nanf?$|^r?normf?$|^[jy]nf?$"
)
HARNESS = Path(__file__).with_name("intrinsic_values.cuh")


def statement(place: int, signature: Signature) -> str:
    """A pointer is to a variable whose value is part of the result."""
    lines, names, results = [], [], []
    for index, each in enumerate(signature.parameters):
        lines.append(f"auto a{index} = argument<{each.removesuffix('*')}>({index});")
        names.append(f"&a{index}" if "*" in each else f"a{index}")
        results += [f"result.add(a{index});"] * ("*" in each)
    return (
        f"{{ Result &result = at(results, {place}); {' '.join(lines)} "
        f"{signature.call(names)}, result; {' '.join(results)} }}\n"
    )


def program(signatures: list[Signature]) -> str:
    statements = list(map(statement, range(len(signatures)), signatures))
    starts = range(0, len(statements), IN_ONE_KERNEL)
    kernels = [
        f"__global__ void k{start}(Result *results) {{\n"
        f"{''.join(statements[start : start + IN_ONE_KERNEL])}}}\n"
        for start in starts
    ]
    launches = ", ".join(f"k{start}" for start in starts)
    main = f"int main() {{ return run({len(signatures)}, {{{launches}}}); }}\n"
    return f'{INCLUDES}#define ROWS {ROWS}\n#include "{HARNESS}"\n{"".join(kernels)}{main}'


def run(source: str, headers: str) -> memoryview:
    command = [str(support.TANDEM), "--device", "cpu", "--arch", ARCH, "--cuda-path", headers]
    command += ["-Wno-everything", source]
    # The exact engine compiles faster, and both engines share the code that is compared.
    environment = os.environ | {"TANDEM_CPU_ENGINE": "exact"}
    ran = subprocess.run(
        command, env=environment, capture_output=True, timeout=support.LIMIT_SECONDS, check=False
    )
    if ran.returncode:
        raise SystemExit(ran.stderr.decode())
    return memoryview(ran.stdout).cast("Q")


def main() -> int:
    nvcc = support.find_nvcc()
    if not nvcc:
        sys.exit("this needs a CUDA toolkit with nvcc, which scripts/test installs")
    signatures = [
        each
        for each in list_signatures(nvcc, "".join(sys.argv[1:]))
        if each.is_declared
        and not STATEFUL.search(each.name)
        and not UNDOCUMENTED.search(str(each))
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".cu") as source, ThreadPoolExecutor(2) as pool:
        source.write(program(signatures))
        source.flush()
        theirs, ours = pool.map(run, [source.name] * 2, [str(nvcc.parents[1]), "none"])
    assert len(theirs) == len(ours) == len(signatures) * ROWS
    failed = 0
    for place, signature in enumerate(signatures):
        rows = slice(place * ROWS, (place + 1) * ROWS)
        if theirs[rows] != ours[rows]:
            failed += 1
            wrong = [
                (row, a, b)
                for row, (a, b) in enumerate(zip(ours[rows], theirs[rows], strict=True))
                if a != b
            ]
            row, found, right = wrong[0]
            print(f"FAIL {signature}: {len(wrong)} rows; row {row} is {found:#x}, not {right:#x}")
    print(f"{len(signatures)} signatures on {ROWS} rows of arguments; {failed} differ")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
