#!/usr/bin/env python3
"""Compares Tandem's machine code with nvcc's, by giving both compilers' PTX to the same ptxas.

It needs nvcc, ptxas and nvdisasm on PATH, and no GPU. It prints a line for each kernel, and then:

  memory     The share of kernels whose memory instructions have nvcc's state spaces, and in each
             space are as wide as nvcc's at their narrowest and at their widest. Where nvcc has
             a generic address, any space will do.
  spills     The share that spill no registers, or do so with nvcc too.
  occupancy  The share whose registers allow as many resident warps as nvcc's.
  loops      Instructions for each unit of work in the innermost loops, over nvcc's. A loop is paired
             with the one of nvcc's that has the most similar mix of work. The unit is a
             floating-point operation or, in a loop that has none, a byte moved.
"""

import argparse
import hashlib
import math
import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from sass import Kernel, Loop, disassemble, read_kernels, run

ROOT = Path(__file__).resolve().parents[2]
SAME_MIX = 0.98  # The cosine above which two loops are taken to come from one loop of the source.
SIMILAR_MIX = 0.9  # The cosine below which two loops are not compared.
GENERIC = {"LDG": "LD", "LDS": "LD", "STG": "ST", "STS": "ST"}
RESIDENT_WARPS = {"sm_75": 32, "sm_86": 48, "sm_87": 48, "sm_89": 48, "sm_120": 48}


@dataclass(frozen=True)
class Pair:
    name: str
    ours: Kernel
    theirs: Kernel


def similarity(a: Loop, b: Loop) -> float:
    product = sum(a.work[kind] * b.work[kind] for kind in a.work)
    return product / (math.hypot(*a.work.values()) * math.hypot(*b.work.values()))


def counterpart(loop: Loop, loops: list[Loop]) -> Loop | None:
    """Of the loops with the most similar mix, the most unrolled. The others are its remainders."""
    best = max((similarity(loop, other) for other in loops), default=0)
    alike = [other for other in loops if similarity(loop, other) >= best * SAME_MIX]
    if best < SIMILAR_MIX:
        return None
    return max(alike, key=lambda other: (other.work.total(), -other.instructions))


def loop_ratio(pair: Pair) -> float | None:
    ratios = []
    for theirs in pair.theirs.loops:
        ours = counterpart(theirs, pair.ours.loops)
        if ours and counterpart(theirs, pair.theirs.loops) is theirs:
            done = [loop.work["arithmetic"] for loop in (ours, theirs)]
            if not all(done):
                done = [loop.work.total() for loop in (ours, theirs)]
            ratios.append(ours.instructions / done[0] / (theirs.instructions / done[1]))
    return geometric_mean(ratios) if ratios else None


def worse_accesses(pair: Pair) -> list[str]:
    """The opcodes that nvcc does not use, or uses wider."""
    worse = []
    for opcode in sorted({opcode for opcode, _ in pair.ours.accesses}):
        ours, theirs = (
            [width for each, width in kernel.accesses if each == opcode]
            for kernel in (pair.ours, pair.theirs)
        )
        theirs = theirs or [
            width for each, width in pair.theirs.accesses if each == GENERIC.get(opcode)
        ]
        if not theirs or min(ours) < min(theirs) or max(ours) < max(theirs):
            worse.append(opcode)
    return worse


def resident_warps(kernel: Kernel, arch: str) -> int:
    """Each of four partitions has 512 registers a lane, which are allocated in eights."""
    return min(RESIDENT_WARPS.get(arch, 64), 4 * (512 // (8 * math.ceil(kernel.registers / 8))))


def cached(folder: Path, key: list[object], make: Callable[[Path], str]) -> str:
    path = folder / hashlib.sha1(repr(key).encode()).hexdigest()
    if not path.exists():
        path.write_text(make(path.with_suffix(".ptx")))
    return path.read_text()


def compare(source: Path, arguments: argparse.Namespace, folder: Path) -> list[Pair]:
    options = [f"-arch={arguments.arch}", *arguments.option]

    def compile_with(*command: object) -> Callable[[Path], str]:
        def make(ptx: Path) -> str:
            run(*command, *options, source, "-o", ptx)
            return ptx.read_text()

        return make

    def kernels(text: str) -> dict[str, Kernel]:
        def make(ptx: Path) -> str:
            ptx.write_text(text)
            return disassemble(ptx, arguments.arch)

        return read_kernels(cached(folder, [arguments.arch, text], make))

    nvcc = compile_with("nvcc", "-O3", "--extended-lambda", "--expt-relaxed-constexpr", "--ptx")
    theirs = kernels(cached(folder, [source.resolve(), source.read_bytes(), options], nvcc))
    ours = kernels(compile_with(arguments.tandem, "--emit", "ptx")(folder / "tandem.ptx"))
    for name in sorted(theirs.keys() - ours.keys()):
        print(f"{source}: only nvcc has {name[:100]}", file=sys.stderr)
    return [Pair(name, ours[name], theirs[name]) for name in sorted(ours.keys() & theirs.keys())]


def print_pair(pair: Pair) -> None:
    name = re.sub(r"^void|\w+::|\(.*", "", pair.name)
    columns = [
        f"{getattr(pair.ours, field)} / {getattr(pair.theirs, field)}"
        for field in ("registers", "spill_bytes", "instructions")
    ]
    loops = f"{ratio:.2f}" if (ratio := loop_ratio(pair)) else ""
    print(f"{name[:40]:40}", *(f"{each:>13}" for each in columns), f"{loops:>6} ", end="")
    print(*worse_accesses(pair))


def print_summary(pairs: list[Pair], arch: str) -> None:
    verdicts = {
        "memory": [not worse_accesses(pair) for pair in pairs],
        "spills": [not pair.ours.spill_bytes or pair.theirs.spill_bytes > 0 for pair in pairs],
        "occupancy": [
            resident_warps(pair.ours, arch) >= resident_warps(pair.theirs, arch) for pair in pairs
        ],
    }
    verdicts["all three"] = [all(each) for each in zip(*verdicts.values(), strict=True)]
    print(f"\n{len(pairs)} kernels for {arch}")
    for label, passed in verdicts.items():
        print(f"{label:13}{100 * sum(passed) / len(pairs):6.1f}%")
    if ratios := [ratio for pair in pairs if (ratio := loop_ratio(pair))]:
        looping = sum(bool(pair.theirs.loops) for pair in pairs)
        print(
            f"{'loops':13}{geometric_mean(ratios):6.3f} of nvcc's (geometric mean of {len(ratios)}"
            f" kernels; nvcc's code has loops in {looping})"
        )
    for field in "registers", "instructions":
        ratios = [getattr(pair.ours, field) / getattr(pair.theirs, field) for pair in pairs]
        print(f"{field:13}{geometric_mean(ratios):6.3f} of nvcc's (geometric mean)")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tandem", type=Path)
    parser.add_argument("sources", type=Path, nargs="*", help="default: the benchmark kernels")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument(
        "--option", action="append", default=[], help="for both compilers, as in --option=-Iinclude"
    )
    parser.add_argument(
        "--cache", type=Path, help="a folder that keeps nvcc's and ptxas's output between runs"
    )
    arguments = parser.parse_args()
    os.environ["PATH"] += f":{arguments.tandem.parent}/toolkit/nvidia/cu13/bin"  # The tests' own.
    sources = arguments.sources or [ROOT / f"bench/cpu/{name}.cu" for name in ("classic", "varied")]
    headings = "registers", "spill bytes", "instructions"
    print(f"{'Tandem / nvcc':40}", *(f"{each:>13}" for each in headings), " loops narrower")
    pairs: list[Pair] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.cache or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for source in sources:
            try:
                found = compare(source, arguments, folder)
            except (OSError, RuntimeError) as error:
                print(f"{source} is left out: {error}", file=sys.stderr)
                continue
            print(f"{source}:")
            for pair in found:
                print_pair(pair)
            pairs += found
    if not pairs:
        sys.exit("There is no kernel to compare.")
    print_summary(pairs, arguments.arch)


if __name__ == "__main__":
    main()
