"""What the tests of the GPU path share. TANDEM_BUILD names the build folder."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TANDEM_BUILD", ROOT / "build")).resolve()
TANDEM = BUILD / "tandem"
STANDIN = BUILD / "tests/device/driver/standin"
CASES = ROOT / "tests/cases"
SKIPPED = 77
LIMIT_SECONDS = 300


def find_toolkit() -> Path | None:
    nvcc = shutil.which("nvcc")
    places = [
        os.environ.get("CUDA_HOME"),
        nvcc and Path(nvcc).resolve().parents[1],
        "/usr/local/cuda",
    ]
    found = (Path(place) for place in places if place)
    return next((place for place in found if (place / "include/cuda.h").exists()), None)


def find_nvcc() -> Path | None:
    toolkit = find_toolkit()
    return toolkit / "bin/nvcc" if toolkit and (toolkit / "bin/nvcc").exists() else None


def directive(case: Path, name: str) -> list[str]:
    return re.findall(rf"^// {name}: (.*)$", case.read_text(), re.MULTILINE)


def case_options(case: Path) -> list[str]:
    return shlex.split(" ".join(directive(case, "args")))


@dataclass(frozen=True)
class Run:
    status: int
    stdout: str
    stderr: str
    calls: list[str]
    fatbins: list[bytes]


def run_on_standin(arguments: list[str], piped: str = "", **settings: object) -> Run:
    """Runs tandem with the stand-in as its driver. Each setting is a STANDIN_ variable."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace")
        trace.touch()
        settings |= {"trace": trace, "images": folder}
        environment = {f"STANDIN_{name.upper()}": str(value) for name, value in settings.items()}
        ran = subprocess.run(
            [str(TANDEM), *arguments],
            input=piped,
            env=os.environ | environment | {"LD_LIBRARY_PATH": str(STANDIN)},
            timeout=LIMIT_SECONDS,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        fatbins = [path.read_bytes() for path in sorted(Path(folder).glob("*.fatbin"))]
        return Run(ran.returncode, ran.stdout, ran.stderr, trace.read_text().split(), fatbins)


def run_case_on_standin(case: Path, **settings: object) -> Run:
    options = ["--device", "gpu", *case_options(case)]
    if "--cpu-devices" in options:
        settings["count"] = options[options.index("--cpu-devices") + 1]
    if case.suffix == ".repl":
        return run_on_standin(options, case.read_text(), **settings)
    return run_on_standin([*options, str(case)], "", **settings)


def ptx_of(fatbin: bytes) -> str:
    return fatbin[16 + int.from_bytes(fatbin[20:24], "little") :].rstrip(b"\0").decode()
