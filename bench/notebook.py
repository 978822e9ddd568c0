#!/usr/bin/env python3
"""Measures what the Jupyter kernel adds to an edit, and completion beside compiling a small kernel.

Needs jupyter_client. The Jupyter kernel and a piped tandem are timed alternately, so both run under
the same load. Each CUDA kernel contains a new random number, so that no result comes from a cache.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from statistics import median
from typing import Any

from jupyter_client import BlockingKernelClient, manager  # type: ignore[import-not-found]
from latency import CHECK, KERNEL, SETUP, piped, time_cells

ROUNDS = 100
SMALL_KERNEL = "__global__ void small{0}(float *p) {{ p[threadIdx.x] *= {0}; }}"
COMPLETIONS = {
    "a name": ("cudaMallocM", "cudaMallocManaged"),
    "a member in a kernel": ("__global__ void k(float *p) { p[threadIdx.", "x"),
    "one letter": ("c", "c"),
}


def execute(client: BlockingKernelClient, code: str, answer: str = "") -> float:
    """Times a cell until the client has its reply and all of its output."""
    texts: list[str] = []

    def take(message: dict[str, Any]) -> None:
        texts.append(message["content"].get("text", ""))

    start = time.perf_counter()
    reply = client.execute_interactive(code, output_hook=take)
    seconds = time.perf_counter() - start
    if reply["content"]["status"] != "ok" or "".join(texts).strip() != answer:
        sys.exit(f"expected {answer!r}, and got {texts} and {reply['content']}")
    return seconds


def complete(client: BlockingKernelClient, code: str, expected: str) -> float:
    start = time.perf_counter()
    reply = client.complete(code, reply=True)
    seconds = time.perf_counter() - start
    if expected not in reply["content"]["matches"]:
        sys.exit(f"{code!r} was not completed to {expected!r}")
    return seconds


def edited() -> tuple[str, str]:
    """A cell with an edited kernel and its launch, and what it must print."""
    number = random.randrange(1, 1_000_000)
    # On one line, so that the pipe takes it as one cell, as the notebook does.
    code = (KERNEL.replace("NUMBER", str(number)) + CHECK).replace("\n", " ") + ";\n"
    return code, str(number + 64)


def measure(client: BlockingKernelClient, command: list[str]) -> None:
    with piped(command) as pipe:
        time_cells(pipe, SETUP + 'prepare(); puts("ready");\n', "ready")
        execute(client, SETUP + "prepare();")
        pairs = [(time_cells(pipe, *edited()), execute(client, *edited())) for _ in range(ROUNDS)]
    direct, notebook = (median(times) for times in zip(*pairs, strict=True))
    print(
        f"edit to result: {notebook * 1e3:.1f} ms in the kernel, {direct * 1e3:.1f} ms in a pipe: "
        f"{notebook / direct - 1:+.0%}"
    )
    for name, (code, expected) in COMPLETIONS.items():
        pairs = [
            (execute(client, SMALL_KERNEL.format(number)), complete(client, code, expected))
            for number in random.sample(range(1_000_000), ROUNDS)
        ]
        cell, completion = (median(times) for times in zip(*pairs, strict=True))
        print(
            f"completing {name}: {completion * 1e3:.1f} ms, "
            f"{completion / cell:.2f}x a small kernel cell's {cell * 1e3:.1f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tandem")
    command = [parser.parse_args().tandem, "--device", "cpu"]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["JUPYTER_PATH"] = os.environ["JUPYTER_DATA_DIR"] = scratch
        subprocess.run([*command, "--jupyter-install"], stdout=subprocess.DEVNULL, check=True)
        kernel, client = manager.start_new_kernel(kernel_name="tandem")
        try:
            measure(client, command)
        finally:
            client.stop_channels()
            kernel.shutdown_kernel()


if __name__ == "__main__":
    main()
