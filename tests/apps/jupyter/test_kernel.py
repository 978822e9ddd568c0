"""The messaging protocol, on one kernel."""

import unittest

import zmq
from jupyter_client.session import Session
from support import ENDLESS_KERNEL, TIMEOUT_SECONDS, Kernel, plain


class Messaging(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.kernel = Kernel()
        cls.addClassCleanup(cls.kernel.close)
        cls.client = cls.kernel.client

    def cell(self, code, status="ok", **options):
        outcome = self.kernel.run(code, **options)
        self.assertEqual(outcome.status, status, outcome.traceback)
        return outcome

    def answer(self, request):
        return self.kernel.finish(request).reply

    def test_output_values_and_displays_keep_their_order(self):
        outcome = self.cell('int one[] = {1}; printf("a"); tandem::show(one, 1); printf("b"); 7')
        self.assertEqual(
            outcome.kinds(), ["execute_input", "stream", "display_data", "stream", "execute_result"]
        )
        self.assertEqual((outcome.stdout, outcome.value), ("ab", "(int) 7"))

    def test_output_is_live_and_an_endless_kernel_can_be_interrupted(self):
        self.cell("int kept = 5;")
        request = self.client.execute(ENDLESS_KERNEL)
        self.kernel.await_text(request, "spinning")
        with self.kernel.manager.connect_hb() as heartbeat:
            heartbeat.send(b"ping")
            self.assertTrue(heartbeat.poll(TIMEOUT_SECONDS * 1000))
            self.assertEqual(heartbeat.recv(), b"ping")
        self.kernel.manager.interrupt_kernel()
        self.assertEqual(self.kernel.finish(request).reply["ename"], "Interrupted")
        # An interrupt while no cell is running must not stop a later cell.
        self.client.control_channel.send(self.client.session.msg("interrupt_request", {}))
        self.assertEqual(
            self.client.get_control_msg(timeout=TIMEOUT_SECONDS)["content"]["status"], "ok"
        )
        self.assertEqual(self.cell("kept", stop_on_error=False).value, "(int) 5")

    def test_device_printf_shows_while_the_cell_runs(self):
        request = self.client.execute(
            '__global__ void say() { printf("from the device\\n"); }\n'
            "say<<<1, 1>>>(); cudaDeviceSynchronize(); getchar();"
        )
        self.kernel.await_text(request, "from the device")
        self.client.get_stdin_msg(timeout=TIMEOUT_SECONDS)
        self.client.input("")
        self.assertEqual(self.kernel.finish(request).status, "ok")

    def test_a_display_is_updated_in_place(self):
        outcome = self.cell("#include <unistd.h>\n%sweep -n 1 -r 3 B=32,64 usleep(B * 5000)")
        first = outcome.all("display_data")[0]
        last = outcome.all("update_display_data")[-1]
        self.assertEqual(first["transient"]["display_id"], last["transient"]["display_id"])
        self.assertIn("64", last["data"]["text/plain"])

    def test_an_error_is_a_traceback_and_a_warning_is_text(self):
        failed = self.cell("int fine;\nint bad = unknown_thing;", "error")
        self.assertEqual(failed.reply["evalue"], "use of undeclared identifier 'unknown_thing'")
        self.assertIn(f"<cell {failed.reply['execution_count']}>:2:11: error", failed.traceback)
        self.assertEqual(failed.kinds(), ["execute_input", "error"])
        self.assertIn("warning: error: no", plain(self.cell("#warning error: no").stderr))

    def test_exit_ends_only_the_cell(self):
        self.assertEqual(self.cell("exit(3);", "error").reply["evalue"], "exit(3) ended the cell")
        self.cell("exit(0);")
        self.assertEqual(self.cell("%quit").reply["payload"][0]["source"], "ask_exit")

    def test_silent_cells_publish_nothing_and_are_not_counted(self):
        count = self.cell("int quiet = 1;").reply["execution_count"]
        for code, status in [('puts("x"); ++quiet', "ok"), ("nonsense", "error")]:
            outcome = self.cell(code, status, silent=True)
            self.assertEqual((outcome.kinds(), outcome.reply["execution_count"]), ([], count))
        outcome = self.cell("quiet", store_history=False)
        self.assertEqual((outcome.value, outcome.reply["execution_count"]), ("(int) 2", count))

    def test_user_expressions_fail_one_by_one_and_leave_no_cell(self):
        outcome = self.cell("int asked = 4;", user_expressions={"a": "asked + 1", "b": "nonsense"})
        results = outcome.reply["user_expressions"]
        self.assertEqual(results["a"]["data"], {"text/plain": "(int) 5"})
        self.assertEqual(results["b"]["status"], "error")
        self.assertEqual(outcome.kinds(), ["execute_input"])
        self.cell("%undo\nasked", "error")

    def test_stop_on_error_refuses_the_cells_that_were_waiting(self):
        for stops, status in [(True, "aborted"), (False, "ok")]:
            first = self.client.execute("getchar(); throw 1;", stop_on_error=stops)
            others = [self.client.execute("1"), self.client.kernel_info(), self.client.execute("2")]
            self.client.get_stdin_msg(timeout=TIMEOUT_SECONDS)
            self.client.input("")
            statuses = [self.kernel.finish(each).status for each in [first, *others]]
            self.assertEqual(statuses, ["error", status, "ok", status])
            self.cell("3")

    def test_every_way_of_reading_asks_the_client(self):
        self.cell("#include <iostream>\n#include <string>\n#include <unistd.h>")
        long = "x" * 200_000
        for code, lines, value in [
            ('int a, b; printf("two: "); scanf("%d %d", &a, &b); a + b', ["3", "4 unread"], "7"),
            ("std::string line; std::getline(std::cin, line); (int)line.size()", [long], "200000"),
            ("char raw[9]; (int)read(0, raw, 9)", ["é"], "3"),
            ("int n = 0; while (getchar() != EOF) n++; n", ["ab", "\x04"], "3"),
        ]:
            request = self.client.execute(code)
            if "two" in code:
                self.kernel.await_text(request, "two: ")
            for line in lines:
                asked = self.client.get_stdin_msg(timeout=TIMEOUT_SECONDS)
                self.assertEqual(asked["parent_header"]["msg_id"], request)
                self.client.input(line)
            self.assertEqual(self.kernel.finish(request).value, f"(int) {value}")
        self.assertEqual(self.cell("getchar()", allow_stdin=False).value, "(int) -1")

    def test_a_cell_that_waits_for_input_can_be_interrupted(self):
        request = self.client.execute("getchar();")
        self.client.get_stdin_msg(timeout=TIMEOUT_SECONDS)
        self.kernel.manager.interrupt_kernel()
        self.assertEqual(self.kernel.finish(request).reply["ename"], "Interrupted")

    def test_bytes_that_are_not_text_are_replaced(self):
        outcome = self.cell('fwrite("a\\xff\\0b\\xe2", 1, 5, stdout); (const char *)"\\xfe"')
        self.assertEqual(outcome.stdout, "a\ufffd\ufffdb\ufffd")
        self.assertIn("NUL", self.cell("1\0", "error").traceback)

    def test_a_character_written_in_pieces_stays_whole(self):
        code = 'printf("<\\xe2\\x82"); fflush(stdout); usleep(200000); printf("\\xac>");'
        self.assertEqual(self.cell("#include <unistd.h>\n" + code).stdout, "<€>")

    def test_long_output_arrives_complete_in_few_messages(self):
        outcome = self.cell('for (int i = 0; i < 100000; i++) printf("%d\\n", i);')
        self.assertEqual(outcome.stdout, "".join(f"{i}\n" for i in range(100000)))
        self.assertLess(len(outcome.messages), 2000)

    def test_abridged_output_keeps_its_start_and_its_end(self):
        outcome = self.cell(
            'for (int i = 0; i < 50000; i++) printf("%999d\\n", i); fputs("done", stderr);'
        )
        self.assertLess(len(outcome.stdout), 3 << 20)
        self.assertEqual(outcome.stdout.split()[:2], ["0", "1"])
        self.assertEqual(outcome.stdout.split()[-2:], ["49998", "49999"])
        self.assertIn("bytes of output left out", outcome.stdout)
        self.assertEqual(outcome.stderr, "done")
        request = self.client.execute('for (;;) printf("%999d\\n", 1);')
        self.kernel.await_text(request, "left out")
        self.kernel.manager.interrupt_kernel()
        self.assertEqual(self.kernel.finish(request).reply["ename"], "Interrupted")

    def test_cursors_count_characters(self):
        self.cell("/// Doubles it.\nint twice_over(int v) { return 2 * v; }")
        code = "/* 𝐚é */ twice_o + 1"
        reply = self.answer(self.client.complete(code, code.index(" + 1")))
        self.assertEqual(reply["matches"], ["twice_over"])
        self.assertEqual(code[reply["cursor_start"] : reply["cursor_end"]], "twice_o")
        reply = self.answer(self.client.inspect("/* 𝐚𝐚𝐚𝐚 */ twice_over", 13))
        self.assertIn("Doubles it.", reply["data"]["text/plain"])
        self.assertFalse(self.answer(self.client.inspect("no_such_name", 99))["found"])
        self.assertIn("Doubles it.", self.cell("twice_over?").stdout)

    def test_odd_requests_are_answered(self):
        def send(kind, content):
            message = self.client.session.msg(kind, content)
            self.client.shell_channel.send(message)
            return message["msg_id"]

        for kind in ["execute_request", "complete_request", "inspect_request"]:
            self.assertEqual(self.answer(send(kind, {"code": 5}))["status"], "error")
        send("unheard_of_request", {})
        opened = send("comm_open", {"comm_id": "c", "target_name": "t", "data": {}})
        self.kernel.await_published(opened, lambda each: each["msg_type"] == "comm_close")
        self.assertEqual(self.answer(self.client.comm_info())["comms"], {})

    def test_a_wrongly_signed_or_replayed_message_is_dropped(self):
        self.cell("int runs = 0;")
        session = Session(key=self.client.session.key)

        def frames(signer, code):
            return signer.serialize(signer.msg("execute_request", {"code": code}))

        good = frames(session, "runs += 1;")
        altered = [*frames(session, "runs += 1;")[:-1], b'{"code": "runs += 10;"}']
        wrong = [frames(Session(key=key), "runs += 100;") for key in [b"another", b""]]
        with self.kernel.manager.connect_shell() as shell:
            for message in [good, good, altered, *wrong, good[:3], [b""], frames(session, "")]:
                shell.send_multipart(message)
            for _ in range(2):
                self.assertTrue(shell.poll(TIMEOUT_SECONDS * 1000, zmq.POLLIN))
                shell.recv_multipart()
        self.assertEqual(self.cell("runs").value, "(int) 1")
