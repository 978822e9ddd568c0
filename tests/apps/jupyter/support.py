"""Helpers for the Jupyter kernel's tests. Importing this installs the kernel in a new folder."""

import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from jupyter_client import KernelManager

TANDEM = os.environ["TANDEM"]
ROOT = Path(__file__).resolve().parents[3]
TIMEOUT_SECONDS = int(os.environ.get("TANDEM_CASE_SECONDS", "120"))

_scratch = tempfile.TemporaryDirectory(prefix="tandem é ")
HOME = Path(_scratch.name)
for _name in ["DATA", "CONFIG", "RUNTIME"]:
    os.environ[f"JUPYTER_{_name}_DIR"] = str(HOME / _name.lower())
os.environ["JUPYTER_PATH"] = os.environ["JUPYTER_DATA_DIR"]
os.environ.pop("NO_COLOR", None)
subprocess.run([TANDEM, "--jupyter-install", "--device", "cpu"], check=True, capture_output=True)

ENDLESS_KERNEL = """__global__ void spin(volatile int *flag) { while (!*flag) {} }
int *flag;
cudaMallocManaged(&flag, sizeof *flag);
*flag = 0;
spin<<<1, 32>>>(flag);
puts("spinning");
cudaDeviceSynchronize();"""


def plain(text):
    return re.sub("\x1b\\[[0-9;]*m", "", text)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out waiting for a condition"
        time.sleep(0.02)
    return result


class Outcome:
    """The reply to a cell, and all that was published for it."""

    def __init__(self, reply, messages):
        self.reply, self.messages = reply, messages
        self.status = reply["status"]
        self.stdout, self.stderr = (
            "".join(each["text"] for each in self.all("stream") if each["name"] == name)
            for name in ["stdout", "stderr"]
        )
        self.value = "".join(each["data"]["text/plain"] for each in self.all("execute_result"))
        self.traceback = plain("\n".join(reply.get("traceback", [])))

    def all(self, kind):
        return [each["content"] for each in self.messages if each["msg_type"] == kind]

    def kinds(self):
        return [each["msg_type"] for each in self.messages if each["msg_type"] != "status"]


class Kernel:
    def __init__(self, *options, **settings):
        self.manager = KernelManager(kernel_name="tandem", **settings)
        self.manager.start_kernel(extra_arguments=list(options), cwd=HOME)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(TIMEOUT_SECONDS)
        self.published = {}

    def close(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel()

    def await_published(self, request, is_wanted):
        seen = self.published.setdefault(request, [])
        while not any(map(is_wanted, seen)):
            message = self.client.get_iopub_msg(timeout=TIMEOUT_SECONDS)
            assert "Sanitizer" not in str(message["content"]), message["content"]
            self.published.setdefault(message["parent_header"].get("msg_id"), []).append(message)
        return seen

    def await_text(self, request, text):
        self.await_published(request, lambda each: text in each["content"].get("text", ""))

    def finish(self, request):
        seen = self.await_published(
            request, lambda each: each["content"].get("execution_state") == "idle"
        )
        while True:
            reply = self.client.get_shell_msg(timeout=TIMEOUT_SECONDS)
            if reply["parent_header"]["msg_id"] == request:
                return Outcome(reply["content"], seen)

    def run(self, code, **options):
        return self.finish(self.client.execute(code, **options))


class KernelTest(unittest.TestCase):
    def start(self, *options, **settings):
        kernel = Kernel(*options, **settings)
        self.addCleanup(kernel.close)
        return kernel
