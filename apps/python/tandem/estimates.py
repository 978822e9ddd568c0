"""The figures of %estimate, as objects."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .interpreter import Interpreter, default_interpreter


@dataclass(frozen=True)
class Advice:
    """A change, and the time that it could save. Advice on a whole launch has no file or line."""

    file: str | None
    line: int | None
    milliseconds: float
    text: str


@dataclass(frozen=True)
class Estimate:
    """One kernel's launches on one card. With a `problem`, it has no times and no bound."""

    kernel: str
    gpu: str
    milliseconds: float | None
    low: float | None
    high: float | None
    measured: float | None
    bound: str | None
    parts: dict[str, float]
    launches: int
    blocks: int
    blocks_run: int
    registers: int
    occupancy: float
    intensity: float
    counts: dict[str, int]
    advice: list[Advice]
    notes: list[str]
    problem: str | None


def estimate(
    statement: str,
    gpu: str | None = None,
    *,
    interpreter: Interpreter | None = None,
    all_blocks: bool = False,
) -> list[Estimate]:
    """Estimates each kernel that a C++ statement launches, and leaves device memory as it was.

    The statement must be on one line. The interpreter is that of %%cuda cells, unless one is given.
    """
    if len(statement.strip().splitlines()) != 1:
        raise ValueError("the statement must be one line; put a longer one in a function")
    if gpu is not None and (not gpu.isprintable() or '"' in gpu):
        raise ValueError(f"{gpu!r} is not the name of a GPU")
    options = (f'--gpu "{gpu}" ' if gpu is not None else "") + ("--all " if all_blocks else "")
    # A file keeps the figures apart from whatever the statement prints.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "estimates.json")
        command = f'%estimate --json -o "{path}" {options}{statement.strip()}'
        (interpreter or default_interpreter()).eval(command)
        found = [json.loads(line) for line in path.read_bytes().splitlines()]
    return [
        Estimate(**each | {"advice": [Advice(**one) for one in each["advice"]]}) for each in found
    ]
