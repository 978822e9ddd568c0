#!/usr/bin/env python3
"""Compares the signatures of the driver table, and of every function that the runtime gives to
cells, with those that the toolkit's headers declare under the same symbol names.

Both sides are compiled to LLVM IR, where a signature is just what the calling convention sees. A
table entry that lacks its _v2 has the old 32-bit signature, and so differs.
"""

import json
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import support

FUNCTION = re.compile(r"^(?:define|declare) (.*?) ?@(\w+)\((.*)\)[^()]*$", re.MULTILINE)
TYPE = re.compile(r"\b(?:void|i\d+|float|double)\b")
HEADERS = """
#include <cuda_runtime_api.h>
#include <cublas_v2.h>
#define __CUDA_API_VERSION_INTERNAL // Declares every version of each call, under its own symbol.
#include <cuda.h>
"""


def compile_to_ir(source: str, *options: str) -> str:
    database = json.loads((support.BUILD / "compile_commands.json").read_text())
    words = next(row for row in database if row["file"].endswith("lookup.c"))["command"].split()
    includes = [f"{a}{b}" for a, b in pairwise(words) if a == "-isystem"]
    includes += [word for word in words if word.startswith(("-I", "-D"))]
    command = ["clang-22", "-xc", "-S", "-emit-llvm", "-w", "-o-", *includes, *options, "-"]
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def signatures(ir: str) -> dict[str, list[str]]:
    structs = dict(re.findall(r"^(%[\w.]+) = type (.*)$", ir, re.MULTILINE))
    found = {}
    for result, name, parameters in FUNCTION.findall(ir):
        spelled = re.sub(r"byval\((%[\w.]+)\)", lambda match: structs[match[1]], parameters)
        found[name] = TYPE.findall(f"{result} {spelled}".replace("ptr", "i64"))
    return found


def table_signatures() -> dict[str, list[str]]:
    source = """
    #include "device/driver/table/driver.h"
    #define X(name, parameters) CUresult name parameters { return 0; }
    DRIVER_ENTRIES(X)
    """
    return signatures(compile_to_ir(source))


def entry_signatures(version: int) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in sorted(
        [*support.ROOT.glob("device/runtime/*.c"), *support.ROOT.glob("device/driver/cpu/*.c")]
    ):
        ir = compile_to_ir(path.read_text())
        strings = dict(re.findall(r'^(@[\w.]+) = .* c"(\w+)\\00"', ir, re.MULTILINE))
        functions = signatures(ir)
        for string, function, before in re.findall(
            r"{ ptr (@[\w.]+), ptr @(\w+)(?:, i32 (\d+)| })", ir
        ):
            if not int(before or 0) or version < int(before):
                found.setdefault(strings[string], functions[function])
    return found


def toolkit_signatures(toolkit: Path, names: set[str]) -> dict[str, list[str]]:
    """Those of the names that this toolkit declares."""
    include = f"-I{toolkit}/include"
    declared = names & set(re.findall(r"(\w+)\s*\(", compile_to_ir(HEADERS, include, "-E")))
    uses = "".join(f"#undef {name}\nvoid *use_{name} = {name};\n" for name in sorted(declared))
    return signatures(compile_to_ir(HEADERS + uses, include))


def main() -> int:
    toolkit = support.find_toolkit()
    if not toolkit or not (toolkit / "include/cublas_v2.h").exists():
        sys.exit("this needs a CUDA toolkit with cuBLAS, which scripts/test installs")
    version = re.search(r"define CUDA_VERSION (\d+)", (toolkit / "include/cuda.h").read_text())
    assert version
    table, entries = table_signatures(), entry_signatures(int(version[1]))
    theirs = toolkit_signatures(toolkit, table.keys() | entries.keys())
    problems = [
        f"{name}: {ours} here, {theirs[name]} in the toolkit"
        for name, ours in [*table.items(), *entries.items()]
        if theirs.get(name, ours) != ours
    ]
    # The profiler's two calls are in a header that not every toolkit has.
    problems += [
        f"{name} is not declared" for name in table.keys() - theirs if "Profiler" not in name
    ]
    print(*problems, f"{len(theirs)} compared; not in this toolkit:", sep="\n")
    print(*sorted(entries.keys() - theirs))
    return int(bool(problems) or len(theirs) < len(table))


if __name__ == "__main__":
    sys.exit(main())
