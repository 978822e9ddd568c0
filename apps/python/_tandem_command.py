"""The tandem command. It is outside the package so that it starts without importing the package."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these signals, and the program would inherit that through exec.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "tandem/native/bin/tandem")
    os.execv(program, [program, *sys.argv[1:]])
