#!/usr/bin/env python3
"""Compares Tandem's PTX with nvcc's, by assembling both with ptxas. It needs no GPU.

For each kernel it prints the registers, the bytes of stack and spills, and the machine instructions.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
INSTRUCTION_BYTES = 16


class Cost(NamedTuple):
    registers: int
    stack: int
    spills: int
    instructions: int


def run(*command: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, check=True)


def assemble(ptx: Path, arch: str) -> dict[str, Cost]:
    cubin = ptx.with_suffix(".cubin")
    log = run("ptxas", "-v", f"-arch={arch}", ptx, "-o", cubin).stderr
    sections = run("readelf", "-SW", cubin).stdout
    sizes = dict(re.findall(r" \.text\.(\S+) +PROGBITS +\w+ \w+ (\w+)", sections))
    pattern = r"entry function '(\S+)'.*?(\d+) bytes stack.*?(\d+) bytes spill.*?Used (\d+) reg"
    return {
        name: Cost(int(used), int(stack), int(spills), int(sizes[name], 16) // INSTRUCTION_BYTES)
        for name, stack, spills, used in re.findall(pattern, log, re.DOTALL)
    }


def compare(tandem: Path, source: Path, arch: str) -> dict[str, tuple[Cost, Cost]]:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "tandem.ptx"), Path(folder, "nvcc.ptx")
        run(tandem, "--arch", arch, "--emit", "ptx", source, "-o", ours)
        run("nvcc", "-O3", f"-arch={arch}", "--ptx", source, "-o", theirs)
        costs, peers = assemble(ours, arch), assemble(theirs, arch)
    return {name: (costs[name], peers[name]) for name in sorted(costs.keys() & peers.keys())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tandem", type=Path)
    parser.add_argument("sources", type=Path, nargs="*", help="default: the benchmark kernels")
    parser.add_argument("--arch", default="sm_90")
    arguments = parser.parse_args()
    sources = arguments.sources or [ROOT / f"bench/cpu/{name}.cu" for name in ("classic", "varied")]
    pairs: dict[str, tuple[Cost, Cost]] = {}
    for source in sources:
        pairs |= compare(arguments.tandem, source, arguments.arch)
    print(f"{'Tandem / nvcc':24}", *(f"{field:>13}" for field in Cost._fields))
    for name, (ours, theirs) in pairs.items():
        plain = run("c++filt", "--no-params", name).stdout.strip()
        print(
            f"{plain[:24]:24}", *(f"{f'{a} / {b}':>13}" for a, b in zip(ours, theirs, strict=True))
        )
    for field in "registers", "instructions":
        ratios = [getattr(ours, field) / getattr(theirs, field) for ours, theirs in pairs.values()]
        print(f"{field}: {geometric_mean(ratios):.3f} of nvcc's (geometric mean of {len(ratios)})")


if __name__ == "__main__":
    main()
