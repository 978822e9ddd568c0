"""Runs jupyter_kernel_test, Jupyter's conformance suite for kernels."""

from unittest import mock

import jupyter_kernel_test
from support import TIMEOUT_SECONDS


class Conformance(jupyter_kernel_test.KernelTests):
    kernel_name = "tandem"
    language_name = "c++"
    file_extension = ".cu"
    code_hello_world = '__global__ void hello() { printf("hello, world\\n"); }\nhello<<<1, 1>>>();'
    code_stderr = 'fprintf(stderr, "oops\\n");'
    code_generate_error = "no_such_name + 1"
    code_execute_result = (
        {"code": "6 * 7", "result": "(int) 42"},
        {"code": "make_int2(1, 2)", "result": "(int2) {x = 1, y = 2}"},
    )
    code_display_data = (
        {"code": "float few[] = {1, 2, 3, 4};\n%show few 2 2", "mime": "text/html"},
        {"code": "%image few 2 2", "mime": "image/png"},
        {"code": "%plot few", "mime": "image/svg+xml"},
    )
    completion_samples = ({"text": "cudaMallocMana", "matches": {"cudaMallocManaged"}},)
    complete_code_samples = ("int x = 1;", "x + 1", "%who", "", "if (x) f();\n")
    incomplete_code_samples = ("void f() {", "x +", "/* open", "if (x) f();", "void f() {\n\n")
    invalid_code_samples = ("x +\n",)
    code_inspect_sample = "cudaMalloc"
    code_history_pattern = "6 ? 7*"
    supported_history_operations = ("tail", "range", "search")
    # Tandem has no pager, and no way for a cell to clear its output.
    test_pager = test_clear_output = None

    def setUp(self):
        # The suite waits only a tenth of a second for some messages, too little on a busy machine.
        for channel in [self.kc.iopub_channel, self.kc.shell_channel]:
            self.enterContext(
                mock.patch.object(channel, "get_msg", self.with_longer_timeout(channel.get_msg))
            )

    @staticmethod
    def with_longer_timeout(get_message):
        return lambda **_: get_message(timeout=TIMEOUT_SECONDS)

    def flush_channels(self):
        request = self.kc.comm_info()
        while self.kc.get_shell_msg()["parent_header"]["msg_id"] != request:
            pass
        while True:
            message = self.kc.get_iopub_msg()
            jupyter_kernel_test.validate_message(message)
            is_idle = message["content"].get("execution_state") == "idle"
            if is_idle and message["parent_header"]["msg_id"] == request:
                return
