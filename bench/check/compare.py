#!/usr/bin/env python3
"""Times the checker beside Oclgrind with race detection, on the same kernels, and prints the ratios.

It also times the kernels in a session that has never checked and in one that has stopped checking.
Needs g++, ocl-icd-opencl-dev and oclgrind. Exits 1 where a tool reports anything, checksums differ
or the goal is missed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
GOAL = 3
ROUNDS_UNCHECKED = 3
# For each kernel, its milliseconds and its checksum.
Results = dict[str, tuple[float, float]]


def run(command: list[str]) -> Results:
    ran = subprocess.run(command, cwd=HERE, text=True, capture_output=True, check=False)
    # The harness never frees its buffers, so leak warnings are expected.
    reports = [line for line in ran.stderr.splitlines() if "warning: leak:" not in line]
    if ran.returncode or reports:
        sys.exit(f"{command[0]} failed:\n{ran.stderr}")
    rows = map(str.split, ran.stdout.splitlines())
    return {name: (float(time), float(checksum)) for name, time, checksum in rows}


def run_oclgrind() -> Results:
    with tempfile.TemporaryDirectory() as scratch:
        program = f"{scratch}/peer"
        flags = ["-std=c++17", "-O2", "-DPEER_OPENCL", "-xc++", "kernels.cu", "-lOpenCL"]
        subprocess.run(["g++", *flags, "-o", program], cwd=HERE, check=True)
        return run(["oclgrind", "--data-races", program])


def compare_checking(tandem: list[str]) -> bool:
    ours, theirs = run([*tandem, "--check", "kernels.cu"]), run_oclgrind()
    ratios = []
    for name, (time, checksum) in ours.items():
        peer_time, expected = theirs[name]
        if not abs(checksum - expected) <= 1e-3 * abs(expected):
            sys.exit(f"{name}: checksum {checksum} differs from Oclgrind's {expected}")
        ratios.append(peer_time / time)
        print(f"{name:12} --check {time:8.2f} ms   Oclgrind {peer_time:8.2f} ms {ratios[-1]:7.1f}x")
    mean = statistics.geometric_mean(ratios)
    print(f"checking against Oclgrind: geometric mean {mean:.1f}x, worst {min(ratios):.1f}x")
    return min(ratios) >= GOAL


def compare_unchecked(tandem: list[str]) -> None:
    program = ["-e", "%run ../cpu/classic.cu"]
    never, stopped = [], []
    for _ in range(ROUNDS_UNCHECKED):
        never.append(run([*tandem, *program]))
        stopped.append(run([*tandem, "--check", "-e", "%check off", *program]))
    ratio = statistics.geometric_mean(
        min(each[name][0] for each in stopped) / min(each[name][0] for each in never)
        for name in never[0]
    )
    print(f"after %check off, kernels take {ratio:.2f}x the time of a session that never checked")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tandem", type=Path)
    tandem = [str(parser.parse_args().tandem.resolve()), "--device", "cpu"]
    is_met = compare_checking(tandem)
    compare_unchecked(tandem)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
