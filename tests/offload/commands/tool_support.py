"""Runs tandem under a tool that traces it, such as gdb or perf."""

import subprocess

from support import PATIENCE_SECONDS, ProgramTest


class ToolTest(ProgramTest):
    def run_tool(self, *command, stdin=""):
        # LeakSanitizer cannot work in a process that is being traced.
        ran = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment | {"ASAN_OPTIONS": "detect_leaks=0", "TMPDIR": str(self.folder)},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        return ran.returncode, ran.stdout
