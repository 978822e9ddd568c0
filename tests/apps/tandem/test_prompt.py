"""The prompt, through a pseudo-terminal."""

import os
import select

from support import PATIENCE_SECONDS, ProgramTest, Terminal, descendants


class Prompt(ProgramTest):
    def test_banner_and_multi_line_input(self):
        terminal = Terminal(self)
        self.assertIn("CPU device", terminal.banner)
        self.assertIn("...>", terminal.ask("int twice(int v)"))
        terminal.ask("{ return 2 * v; }")
        self.assertIn("...>", terminal.ask('if (twice(1) == 3) puts("y" "es");'))
        self.assertIn("no", terminal.ask('else puts("n" "o");'))
        self.assertRegex(terminal.ask("twice(missing)"), "<cell 3>:1:7: error")
        terminal.send("%quit\n")
        self.assertEqual(terminal.process.wait(), 0)

    def test_ctrl_c_cancels_a_line_a_loop_and_a_compile(self):
        terminal = Terminal(self, "-Xcc", "-fconstexpr-steps=2000000000")
        terminal.ask("int kept = 4;")
        terminal.ask("void unfinished() {")
        terminal.await_reading()
        terminal.send("\x03")
        terminal.expect("tandem> ")
        terminal.send('{ puts("be" "gun"); for (;;) kept++, kept--; }\n')
        terminal.expect("begun")
        terminal.send("\x03")
        self.assertIn("error: interrupted", terminal.expect("tandem> "))
        self.write(
            "slow.cu",
            'puts("be" "gun");\n// %%\nconstexpr int slow = [] { for (long i = 0; i >= 0;) i++; return 1; }();',
        )
        terminal.send("%run slow.cu\n")
        terminal.expect("begun")
        terminal.send("\x03")
        self.assertIn("interrupted", terminal.expect("tandem> "))
        self.assertIn("(bool) true", terminal.ask("kept >= 4"))

    def test_exit_ends_only_the_cell(self):
        terminal = Terminal(self)
        terminal.ask("int kept = 4;")
        self.assertIn("exit(1)", terminal.ask("exit(2 - 1);"))
        self.assertIn("(int) 4", terminal.ask("kept"))

    def test_a_changed_header_is_read_again(self):
        self.write(
            "outer.h",
            '#pragma once\n#include "inner.h"\ninline int outer() { return inner() * 10; }\n',
        )
        inner = "#ifndef INNER\n#define INNER\nstruct S {{ int v = {}; }};\ninline int inner() {{ return S().v; }}\n#endif\n"
        self.write("inner.h", inner.format(1))
        terminal = Terminal(self)
        terminal.ask('#include "outer.h"')
        terminal.ask("int user() { return outer(); }")
        self.assertIn("(int) 10", terminal.ask("user()"))
        self.write("inner.h", inner.format(23))
        self.assertNotRegex(terminal.ask('#include "outer.h"'), "error|warning")
        self.assertIn("(int) 230", terminal.ask("user()"))

    def test_a_kill_keeps_the_history_and_leaves_no_process(self):
        terminal = Terminal(self)
        terminal.ask("int precious() {")
        watches = [os.pidfd_open(each) for each in descendants(terminal.process.pid)]
        terminal.process.kill()
        for watch in watches:
            self.assertTrue(select.select([watch], [], [], PATIENCE_SECONDS)[0])
            os.close(watch)
        self.assertIn("int precious() {", (self.folder / "tandem/history").read_text())

    def test_each_restart_restores_definitions_and_continues_with_the_input(self):
        if os.environ.get("TANDEM_SANITIZED"):
            self.skipTest("the sanitizer reports the overrun itself")
        crash = "{ char *volatile p = (char *)malloc(100000); memset(p, 0xff, 1 << 30); }\n"
        cells = f'int one() {{ return 1; }}\nputs("once");\nmissing;\n{crash}'
        cells += f"int two() {{ return one() + 1; }}\n{crash}two()\n__LINE__\n"
        out, errors = self.tandem(stdin=cells, status=1)
        self.assertEqual(out, "once\n(int) 2\n(int) 8\n")
        self.assertEqual(errors.count("started again"), 2)

    def test_a_comment_in_a_pipe_belongs_to_the_next_cell(self):
        cells = "/// One.\nint one() { return 1; }\n\n/** Two. */\nint two() { return 2; }\n?one\n1\n?two\n"
        out, _ = self.tandem(stdin=cells)
        self.assertEqual(
            out, "int one()  // <stdin>:2\n  One.\n(int) 1\nint two()  // <stdin>:5\n  Two.\n"
        )
