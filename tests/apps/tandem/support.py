"""Helpers for the tests of the tandem program."""

import os
import pty
import re
import select
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

TANDEM = os.environ["TANDEM"]
ROOT = Path(__file__).resolve().parents[3]
PATIENCE_SECONDS = int(os.environ.get("TANDEM_CASE_SECONDS", "120"))


def descendants(parent):
    try:
        children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):  # It has just ended.
        return []
    return [each for child in map(int, children) for each in [child, *descendants(child)]]


class ProgramTest(unittest.TestCase):
    """Runs each test in a new folder, whose name has spaces and a non-ASCII letter."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="tandem é ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.environment = os.environ | {"XDG_STATE_HOME": str(self.folder), "TERM": "dumb"}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def start(self, *arguments, **options):
        command = [TANDEM, "--device", "cpu", *arguments]
        process = subprocess.Popen(command, cwd=self.folder, env=self.environment, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def tandem(self, *arguments, stdin=b"", status=0):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = self.start(*arguments, **pipes)
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        out, errors = (
            each.decode(errors="replace") for each in process.communicate(data, PATIENCE_SECONDS)
        )
        self.assertEqual(process.returncode, status, errors)
        self.assertNotRegex(errors, "Sanitizer")
        return out, errors


class Terminal:
    """The prompt, on a pseudo-terminal."""

    def __init__(self, test, *arguments):
        self.master, slave = pty.openpty()
        test.addCleanup(os.close, self.master)

        def take_terminal():
            os.login_tty(slave)

        self.process = test.start(*arguments, preexec_fn=take_terminal, pass_fds=[slave])
        os.close(slave)
        self.unseen = ""
        self.banner = self.expect("tandem> ")

    def send(self, keys):
        os.write(self.master, keys.encode())

    def await_reading(self):
        """Waits until the program blocks in read. An earlier Ctrl-C would not end that read."""
        while Path(f"/proc/{self.process.pid}/stat").read_text().split()[2] != "S":
            time.sleep(0.01)

    def expect(self, pattern):
        """Reads until the pattern appears, and returns everything up to its end."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(pattern, self.unseen)):
            if not select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0]:
                raise AssertionError(f"no {pattern!r} in {self.unseen!r}")
            self.unseen += os.read(self.master, 4096).decode(errors="replace")
        seen, self.unseen = self.unseen[: found.end()], self.unseen[found.end() :]
        return seen

    def ask(self, line):
        """Types a line, and returns what appears up to the next prompt."""
        self.send(line + "\n")
        return self.expect(r"tandem> |\.\.\.> ")
