"""Installing the kernel, starting it, recovering from crashes, and shutting it down."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from jupyter_client.session import Session
from support import ENDLESS_KERNEL, HOME, TANDEM, TIMEOUT_SECONDS, KernelTest, plain, wait_until

WITH_CHILD = 'system("sleep 600 &");\n' + ENDLESS_KERNEL


def marked_processes(mark):
    """The ids of the processes whose environment contains this mark."""
    return [
        int(path.parent.name)
        for path in Path("/proc").glob("[0-9]*/environ")
        if mark.encode() in read(path)
    ]


def read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


class Installing(KernelTest):
    def tandem(self, *arguments):
        return subprocess.run(
            [TANDEM, *arguments], cwd=HOME, capture_output=True, text=True, check=False
        )

    def test_options_go_into_the_kernelspec(self):
        options = ["-Iinc", "--jupyter-install", '-DS="x"', "--prefix", "env", "--cuda-path=none"]
        self.assertEqual(self.tandem(*options, "-lm").returncode, 0)
        spec = json.loads((HOME / "env/share/jupyter/kernels/tandem/kernel.json").read_text())
        self.assertEqual(
            spec["argv"][1:],
            ["--jupyter-kernel", "{connection_file}", "-I", str(HOME / "inc"), '-DS="x"']
            + ["--cuda-path", "none", "-l", "m"],
        )

    def test_bad_input_is_refused(self):
        (HOME / "keyless.json").write_text('{"ip": "127.0.0.1"}')
        (HOME / "nowhere.json").write_text('{"key": "k"}')
        for arguments, words in [
            (["--prefix", "x"], "goes with --jupyter-install"),
            (["--jupyter-install", "--prefix", "keyless.json"], "cannot make"),
            (["--jupyter-install", "-e", "1"], "takes no file or code"),
            (["--jupyter-kernel", "missing.json"], "cannot read the connection file"),
            (["--jupyter-kernel", "keyless.json"], "has no key"),
            (["--jupyter-kernel", "nowhere.json"], "has no valid ip"),
        ]:
            run = self.tandem(*arguments)
            self.assertEqual(run.returncode, 2)
            self.assertIn(words, run.stderr)


class Starting(KernelTest):
    def test_it_listens_only_where_the_connection_file_says(self):
        kernel = self.start("-DN=4")
        self.assertEqual(kernel.run("N").value, "(int) 4")
        process = kernel.manager.provisioner.pid
        sockets = {str(each.readlink()) for each in Path(f"/proc/{process}/fd").iterdir()}
        rows = [
            row.split()
            for table in Path("/proc/net").glob("tcp*")
            for row in table.read_text().splitlines()
        ]
        listening = {row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}
        self.assertEqual(listening, {f"0100007F:{port:04X}" for port in kernel.manager.ports})

    def test_local_sockets_and_another_digest(self):
        session = Session(signature_scheme="hmac-sha512")
        kernel = self.start(transport="ipc", ip=str(HOME / "socket"), session=session)
        self.assertEqual(kernel.run("1").value, "(int) 1")

    def test_a_failure_to_start_is_the_error_of_each_cell(self):
        kernel = self.start("--arch", "sm_1")
        for _ in range(2):
            self.assertIn("sm_1", kernel.run("1").reply["evalue"])


class Recovering(KernelTest):
    def test_definitions_outlive_the_process(self):
        kernel = self.start()
        kernel.run('#include <unistd.h>\n#include <signal.h>\nint n = 1; n = 2; puts("once");')
        kernel.run('__global__ void greet(int v) { printf("v = %d\\n", v); }')
        kernel.run("%check on")
        endings = [("_exit(7);", "status 7"), ("raise(SIGKILL);", "Killed")]
        if not os.environ.get("TANDEM_SANITIZED"):
            overrun = "{ char *volatile p = (char *)malloc(100000); memset(p, 0xff, 1 << 30); }"
            endings.append((overrun, "heap is corrupted|overwritten memory"))
        for code, cause in endings:
            failed = kernel.run(code)
            self.assertRegex(failed.reply["evalue"], cause)
            self.assertIn("started again", failed.traceback)
            after = kernel.run("greet<<<1, 1>>>(n);")
            self.assertEqual((after.stdout, after.stderr), ("v = 1\n", ""))
            self.assertEqual(after.reply["execution_count"], failed.reply["execution_count"] + 1)
        self.assertEqual(kernel.run("%check").stdout, "checking is on\n")

    def test_a_runner_killed_between_cells_is_reported_by_the_next(self):
        kernel = self.start()
        runner = int(kernel.run("#include <unistd.h>\nint n = 1; (int)getpid()").value.split()[1])
        os.kill(runner, signal.SIGKILL)
        wait_until(lambda: not Path(f"/proc/{runner}").exists())
        kernel.finish(kernel.client.complete("n"))
        after = kernel.run("n")
        self.assertEqual(after.value, "(int) 1")
        self.assertRegex(plain(after.stderr), "(?s)Killed.*started again")


class Ending(KernelTest):
    def setUp(self):
        self.mark = f"{self.id()}-{os.getpid()}"
        os.environ["TANDEM_TEST_MARK"] = self.mark
        self.addCleanup(os.environ.pop, "TANDEM_TEST_MARK")

    def busy_kernel(self):
        kernel = self.start()
        kernel.await_text(kernel.client.execute(WITH_CHILD), "spinning")
        self.assertGreater(len(marked_processes(self.mark)), 3)
        return kernel

    def test_restart_runs_destructors_and_drops_definitions(self):
        kernel = self.start()
        kernel.run('struct Last { ~Last() { fclose(fopen("destroyed", "w")); } } last;')
        kernel.manager.restart_kernel()
        kernel.client.wait_for_ready(TIMEOUT_SECONDS)
        self.assertTrue((HOME / "destroyed").exists())
        outcome = kernel.run("last")
        self.assertEqual((outcome.status, outcome.reply["execution_count"]), ("error", 1))

    def test_shutdown_is_clean(self):
        kernel = self.start()
        kernel.run("int few[] = {1};\n%show few\nnonsense")
        kernel.run("int few[] = {1};\n%show few\nfew[0]", user_expressions={"a": "1"})
        kernel.finish(kernel.client.complete("fe"))
        kernel.await_published(
            kernel.client.shutdown(), lambda each: each["content"].get("execution_state") == "idle"
        )
        self.assertEqual(kernel.manager.provisioner.process.wait(TIMEOUT_SECONDS), 0)

    def test_shutdown_in_the_middle_of_a_cell(self):
        kernel = self.busy_kernel()
        kernel.client.shutdown(restart=True)
        reply = kernel.client.get_control_msg(timeout=TIMEOUT_SECONDS)
        self.assertEqual(reply["content"], {"status": "ok", "restart": True})
        self.assertEqual(kernel.manager.provisioner.process.wait(TIMEOUT_SECONDS), 0)
        wait_until(lambda: not marked_processes(self.mark))

    def test_nothing_outlives_a_killed_kernel(self):
        self.busy_kernel().manager.provisioner.process.kill()
        wait_until(lambda: not marked_processes(self.mark))

    def test_nothing_outlives_a_killed_parent(self):
        script = f"""import support, sys
kernel = support.Kernel()
kernel.await_text(kernel.client.execute({WITH_CHILD!r}), "spinning")
print(flush=True)
sys.stdin.read()"""
        with subprocess.Popen(
            [sys.executable, "-B", "-c", script],
            env=os.environ | {"TMPDIR": str(HOME)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as parent:
            parent.stdout.readline()
            self.assertGreater(len(marked_processes(self.mark)), 4)
            parent.kill()
        wait_until(lambda: not marked_processes(self.mark))
