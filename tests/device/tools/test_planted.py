"""Each planted bug is reported on its line and nowhere else, and the corrected code is not.

Comments in planted/*.cu say what is expected of their lines, as regular expressions:
  // error: TEXT   // warning: TEXT   // note: TEXT   // race: SPACE, on the line or two lines of a race
A line "// options: OPTIONS" gives the options that a file needs.
"""

import re
import unittest

from support import HERE, tandem

FILES = sorted((HERE / "planted").glob("*.cu"))
# The second way runs several workers at once, and uses the other set of headers and the other tier.
WAYS = [
    ([], {"TANDEM_CPU_THREADS": "1"}),
    (["--cuda-path", "none"], {"TANDEM_CPU_THREADS": "4", "TANDEM_CPU_TIER": "optimized"}),
    (["--cuda-path", "none"], {"TANDEM_CPU_ENGINE": "exact"}),
]


def cells_of(path):
    """The expectations of each cell that has some, as (line, kind, text)."""
    cells = [[]]
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line.startswith("// %%"):
            cells.append([])
        elif found := re.search(r"// (error|warning|note|race): (.*)", line):
            cells[-1].append((number, *found.groups()))
    return [cell for cell in cells if cell]


def reports_of(path, stderr):
    """Each of the checker's errors with its notes, as lists of (line, text).

    Warnings count too, in a file that expects some.
    """
    reports = []
    kinds = "error|note" + "|warning" * ("// warning: " in path.read_text())
    for place, kind, text in re.findall(rf"^(?:(\S+): )?({kinds}): (.*)$", stderr, re.MULTILINE):
        line = int(place.rpartition(":")[2]) if place.startswith(f"{path.name}:") else None
        if kind != "note":
            reports.append([])
        reports[-1].append((line, text))
    return [report for report in reports if "failed: deadlock" not in report[0][1]]


def fits(cell, report):
    racing = {line for line, kind, _ in cell if kind == "race"}
    for line, kind, text in cell:
        if kind == "race":
            holds = report[0][1].startswith(f"race in {text} memory")
            holds = holds and {report[0][0], report[1][0]} == racing
        else:
            among = report[1:] if kind == "note" else report[:1]
            holds = any(line == at and re.search(text, said) for at, said in among)
        if not holds:
            return False
    return True


def run(path, planted, way):
    options, environment = way
    return tandem(
        *["--device", "cpu", "--check", "--keep-going", "-Wno-everything", f"-DPLANTED={planted}"],
        *options,
        *" ".join(re.findall(r"^// options: (.*)", path.read_text(), re.MULTILINE)).split(),
        path.name,
        folder=path.parent,
        environment=environment,
    )


class Planted(unittest.TestCase):
    def test_there_are_enough(self):
        self.assertGreaterEqual(sum(len(cells_of(path)) for path in FILES), 70)

    def test_bugs_are_found(self):
        for path in FILES:
            for way in WAYS:
                with self.subTest(file=path.name, way=way):
                    ran = run(path, 1, way)
                    cells, reports = cells_of(path), reports_of(path, ran.stderr)
                    missed = [cell for cell in cells if not any(fits(cell, r) for r in reports)]
                    extra = [r for r in reports if not any(fits(cell, r) for cell in cells)]
                    self.assertFalse(missed or extra, f"\nmissed {missed}\nextra {extra}")
                    self.assertEqual(len(reports), len(cells), ran.stderr)
                    self.assertEqual(ran.returncode, 1)

    def test_corrected_kernels_are_not_reported(self):
        for path in FILES:
            for way in WAYS:
                with self.subTest(file=path.name, way=way):
                    ran = run(path, 0, way)
                    self.assertFalse(ran.returncode or ran.stderr, ran.stderr)
