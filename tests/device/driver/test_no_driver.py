#!/usr/bin/env python3
"""--device gpu on a machine that has no NVIDIA driver."""

import contextlib
import ctypes
import subprocess
import sys

import support

with contextlib.suppress(OSError):
    ctypes.CDLL("libcuda.so.1")
    print("this machine has a driver")
    sys.exit(support.SKIPPED)
command = [str(support.TANDEM), "--device", "gpu", "-e", "1"]
ran = subprocess.run(command, capture_output=True, text=True, check=False)
assert ran.returncode == 2 and "no NVIDIA driver" in ran.stderr, ran
