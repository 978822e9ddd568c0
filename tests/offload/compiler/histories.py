#!/usr/bin/env python3
"""Checks that a session behaves as its newest definitions would in a fresh file.

Each seed gives a program and a history of edits, undone edits, failing cells and edits that break
other definitions for a while. g++ compiles the program's text as it stands after each step, with
CUDA's qualifiers defined away. Its values must equal the session's, on the host after each step
and on the device at the end, and so must those of the file that %save writes.
"""

import argparse
import copy
import os
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kinds import KINDS
from program import PRELUDE, SIZE, Program

STEPS = 8
HISTORIES_PER_COMPILE = 25
LIMIT_SECONDS = int(os.environ.get("TANDEM_CASE_SECONDS", "300"))

SHOW = f"""#include <cstdio>
void show(const char *label, const int *out) {{
  printf("%s", label);
  for (int i = 0; i < {SIZE}; i++) printf(" %d", out[i]);
  printf("\\n");
}}
"""
PLAIN_CPP = "".join(f"#define __{word}__\n" for word in ["host", "device", "global", "managed"])

FAILURES = [
    "int lonely = undeclared;",
    "namespace space { int unclosed = 1;",
    "#include <no/such/header>",
    "#include <vector>\nstd::vector<int> kept{1};\nstatic_assert(sizeof(int) == 1);",
    "template <class T> int refuses() { static_assert(sizeof(T) == 0); return 0; }\nrefuses<int>();",
    "#ifdef __CUDA_ARCH__\n#error only here\n#endif",
    "int never_defined(); never_defined();",
    "__device__ int lost(); __global__ void calls_lost(int *out) { *out = lost(); }\n"
    "calls_lost<<<1, 1>>>(nullptr);",
    "#pragma clang __debug crash",
]


class History:
    """The cells of a session, and the fresh files that say what they should print."""

    def __init__(self, seed: int, kinds: list[str]) -> None:
        self.seed = seed
        self.chance = random.Random(seed)
        self.prefix = f"h{seed}_"
        self.program = Program(self.chance, self.prefix, kinds)
        self.cells = [PRELUDE + SHOW + f"int *out; cudaMallocManaged(&out, {SIZE} * sizeof *out);"]
        self.states: list[str] = []
        self.labels: dict[str, tuple[int, str]] = {}  # The state and the observer that judge each.
        self.names = {}
        for each in self.program.instances:
            free = [name for name in each.kind.library_names if name not in self.names.values()]
            if free:
                self.names[each.name] = self.chance.choice(free)

        self.cells.append("")
        for text in [*self.program.definitions(), self.program.observers()]:
            if self.chance.random() < 0.3:
                self.cells.append("")
            self.cells[-1] += text + "\n"
        self.observe(on_device=self.chance.random() < 0.3)
        steps = [self.edit, self.undo, self.fail, self.break_and_mend]
        for step in self.chance.choices(steps, [14, 2, 1, 2], k=STEPS):
            step()
            self.observe(on_device=False)
        self.observe(on_device=True)

    def observe(self, on_device: bool) -> None:
        if not self.states or self.states[-1] != self.program.text():
            self.states.append(self.program.text())
        ways = {"host": f"{self.prefix}host(out);"}
        # New code, beside that which has been there from the start.
        if self.chance.random() < 0.4:
            ways["new"] = f"{{ {self.program.stores(False)}}}"
        if on_device:
            ways["device"] = f"{self.prefix}device<<<1, 1>>>(out); cudaDeviceSynchronize();"
        code = ""
        for way, statement in ways.items():
            label = f"{way}{len(self.labels)}"
            self.labels[label] = (len(self.states) - 1, "device" if way == "device" else "host")
            code += f'{statement} show("{label}", out);\n'
        if self.cells[-1].endswith("\n") and self.chance.random() < 0.5:
            self.cells[-1] += code.rstrip()
        else:
            self.cells.append(code.rstrip())

    def new_definitions(self, program: Program) -> str:
        """Edits a program, and returns the cell that does so."""
        cell = ""
        for index in self.chance.sample(range(SIZE), self.chance.choice([1, 1, 1, 2, 3, SIZE])):
            instance = program.instances[index]
            pieces = instance.kind.pieces
            numbers = [number for number, piece in enumerate(pieces) if not piece.is_fixed]
            for number in sorted(self.chance.sample(numbers, self.chance.randint(1, len(numbers)))):
                if pieces[number].is_alone and cell:
                    continue
                cell += program.define(index, number) + "\n"
        return cell

    def discarded_definitions(self) -> str:
        other = copy.copy(self.program)
        other.instances = copy.deepcopy(self.program.instances)
        return self.new_definitions(other)

    def edit(self) -> None:
        self.cells.append(self.new_definitions(self.program))

    def undo(self) -> None:
        self.cells += [self.discarded_definitions() + f"{self.prefix}host(out);", "%undo"]

    def add_troubled(self, cell: str) -> None:
        marks = [f'fputs("expected {where} here\\n", stderr);' for where in ["from", "up to"]]
        self.cells += [marks[0], cell, marks[1]]

    def fail(self) -> None:
        self.add_troubled(self.discarded_definitions() + self.chance.choice(FAILURES))

    def break_and_mend(self) -> None:
        choices = [index for index, each in enumerate(self.program.instances) if each.kind.breaker]
        if not choices:
            return
        index = self.chance.choice(choices)
        instance = self.program.instances[index]
        self.add_troubled(instance.kind.breaker.replace("@", instance.name))
        self.cells.append(self.program.define(index, 0) + "\n")

    def session(self, saved: Path) -> str:
        text = "\n// %%\n".join([*self.cells, f"%save {saved}"]) + "\n"
        return re.sub(r"\w+", lambda word: self.names.get(word[0], word[0]), text)


def fresh_values(files: dict[str, tuple[str, str]], compiler: str, folder: Path) -> dict[str, str]:
    """Compiles programs as one file. Each is a prefix and a text, and gets its key for a prefix."""
    text, calls = PLAIN_CPP + PRELUDE + SHOW, ""
    for key, (prefix, source) in files.items():
        text += source.replace(prefix, key) + "\n"
        calls += "".join(
            f'{key}{way}(out); show("{key}{way}", out);\n' for way in ["host", "device"]
        )
    text += f"int main() {{\nint out[{SIZE}];\n{calls}}}\n"
    (folder / "fresh.cpp").write_text(text)
    command = [compiler, "-std=c++17", "-w", "fresh.cpp", "-o", "fresh"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if built.returncode:
        raise ValueError(built.stderr[:2000])
    return labelled(subprocess.check_output([folder / "fresh"], text=True))


def labelled(output: str) -> dict[str, str]:
    return dict(line.partition(" ")[::2] for line in output.splitlines())


def saved_program(history: History, path: Path) -> str:
    """What %save wrote, without what the judge's file has already."""
    text = path.read_text() if path.exists() else "#error nothing was saved"
    for own, name in history.names.items():
        text = re.sub(rf"\b{name}_?\b", own, text)
    text = re.sub(r"^void show\(.*?^}|^#include[^\n]*|^int \*out;", "", text, flags=re.M | re.S)
    return text


def mismatch(
    history: History, ran: "subprocess.CompletedProcess[str]", fresh: dict[str, str]
) -> str:
    printed = labelled(ran.stdout)
    for label, (state, way) in history.labels.items():
        expected = fresh[f"{history.prefix}s{state}_{way}"]
        if printed.get(label) != expected:
            return f"{label} is {printed.get(label)}, not {expected}"
    return "the session complained" if complaints(ran.stderr) else ""


def complaints(diagnostics: str) -> list[str]:
    """The errors, and the reports of broken definitions, outside the cells that should cause them."""
    unexpected = re.sub(r"(?s)expected from here.*?expected up to here", "", diagnostics)
    return re.findall(r".*(?:error:|no longer compiles).*", unexpected)


def check(histories: list[History], arguments: argparse.Namespace, folder: Path) -> dict[int, str]:
    """What went wrong, by seed."""
    states = {
        f"{each.prefix}s{number}_": (each.prefix, state)
        for each in histories
        for number, state in enumerate(each.states)
    }
    fresh = fresh_values(states, arguments.compiler, folder)
    faults, saved = {}, {}
    for history in histories:
        path, saved_path = folder / f"{history.seed}.cu", folder / f"{history.seed}-saved.cu"
        path.write_text(history.session(saved_path))
        command = [arguments.tandem.resolve(), "--device", "cpu", "--keep-going", path.name]
        ran = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=LIMIT_SECONDS, check=False
        )
        if why := mismatch(history, ran, fresh):
            faults[history.seed] = "\n  ".join([why, *complaints(ran.stderr)[:3]])
        else:
            saved[history] = (history.prefix, saved_program(history, saved_path))
    return faults | check_saved(saved, fresh, arguments.compiler, folder)


def check_saved(
    saved: dict[History, tuple[str, str]], fresh: dict[str, str], compiler: str, folder: Path
) -> dict[int, str]:
    try:
        values = fresh_values({each.prefix: saved[each] for each in saved}, compiler, folder)
    except ValueError as error:
        if len(saved) == 1:
            return {each.seed: f"the saved file does not compile: {error}" for each in saved}
        faults: dict[int, str] = {}
        for each, program in saved.items():
            faults |= check_saved({each: program}, fresh, compiler, folder)
        return faults
    return {
        each.seed: "the saved file gives other values"
        for each in saved
        if values[f"{each.prefix}host"] != fresh[f"{each.prefix}s{len(each.states) - 1}_host"]
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tandem", type=Path)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=30, help="how many histories")
    parser.add_argument("--kinds", default="", help="only the kinds whose names match this")
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 8))
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the sessions")
    arguments = parser.parse_args()
    kinds = [name for name in KINDS if re.search(arguments.kinds, name)]
    seeds = range(arguments.first, arguments.first + arguments.count)
    size = min(HISTORIES_PER_COMPILE, -(-len(seeds) // arguments.jobs))

    def run(start: int) -> dict[int, str]:
        histories = [History(seed, kinds) for seed in seeds[start : start + size]]
        with tempfile.TemporaryDirectory() as scratch:
            folder = (arguments.keep or Path(scratch)).resolve() / str(seeds[start])
            folder.mkdir(parents=True, exist_ok=True)
            return check(histories, arguments, folder)

    failed = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for faults in pool.map(run, range(0, len(seeds), size)):
            failed += len(faults)
            for seed, why in sorted(faults.items()):
                print(f"FAIL seed {seed}: {why}", flush=True)
    print(f"{len(seeds) - failed} histories agree with {arguments.compiler}, {failed} do not")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
