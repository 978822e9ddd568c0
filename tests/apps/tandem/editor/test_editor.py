"""The cell editor, as a terminal emulator shows it."""

import fcntl
import os
import pty
import random
import re
import select
import stat
import struct
import termios
import time

import pyte
from support import PATIENCE_SECONDS, ProgramTest

UP, DOWN, LEFT, HOME, DELETE = "\033[A", "\033[B", "\033[D", "\033[H", "\033[3~"
ALT_ENTER = "\033\r"


def control(letter):
    return chr(ord(letter) - ord("@"))


def pasted(text):
    return f"\033[200~{text}\033[201~"


class Screen:
    def __init__(self, test, columns=80, rows=24):
        self.master, slave = pty.openpty()
        test.addCleanup(os.close, self.master)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.screen = pyte.HistoryScreen(columns, rows, history=1000)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.process = test.start(preexec_fn=lambda: os.login_tty(slave), pass_fds=[slave])
        os.close(slave)
        self.shows("tandem>")

    def text(self):
        """The rows that have scrolled off the top, followed by the visible rows."""
        rows = [
            *self.screen.history.top,
            *(self.screen.buffer[y] for y in range(self.screen.lines)),
        ]
        lines = ("".join(row[x].data for x in range(self.screen.columns)) for row in rows)
        return "\n".join(line.rstrip() for line in lines).rstrip()

    def take_output(self):
        data = os.read(self.master, 1 << 16)
        self.raw += data
        self.stream.feed(data)

    def until(self, condition, wanted):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if not select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0]:
                raise AssertionError(f"no {wanted!r} at the end of:\n{self.text()}")
            self.take_output()

    def is_waiting(self):
        """Whether the editor has finished drawing, which always ends by positioning the cursor."""
        return re.search(rb"\033\[\d+G\Z", self.raw[-8:]) is not None

    def shows(self, *last_lines):
        ending = "\n".join(last_lines)
        self.until(lambda: self.is_waiting() and self.text().endswith(ending), ending)

    def has(self, pattern):
        self.until(lambda: self.is_waiting() and re.search(pattern, self.text()), pattern)

    def send(self, keys):
        """Sends the keys all at once, as a paste does."""
        data = keys if isinstance(keys, bytes) else keys.encode()
        while data:
            readable, writable, _ = select.select(
                [self.master], [self.master], [], PATIENCE_SECONDS
            )
            if readable:
                self.take_output()
            else:
                assert writable
                data = data[os.write(self.master, data[:512]) :]

    def type(self, *keys):
        """Sends each key after the editor has drawn the previous one, as typing does."""
        for each in keys:
            size = len(self.raw)
            self.send(each)
            self.until(lambda size=size: len(self.raw) > size and self.is_waiting(), each)

    def enter(self, *lines):
        for line in lines:
            self.type(*([line] if line else []), "\r")


class Editor(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment |= {"TERM": "xterm", "LC_ALL": "C", "NO_COLOR": "", "EDITRC": "/dev/null"}

    def test_typing_a_cell_of_several_lines(self):
        screen = Screen(self)
        screen.enter("/// The sign of v.", "int sign(int v)", "{", "if (v < 0) {", "return -1;")
        screen.type("}")
        screen.enter("", "return 1;")
        screen.type("}", "\r")
        screen.enter('if (sign(-4) > 0) puts("plus");', 'else puts("minus");', "?sign")
        screen.shows(
            "tandem> /// The sign of v.",
            "   ...> int sign(int v)",
            "   ...> {",
            "   ...>   if (v < 0) {",
            "   ...>     return -1;",
            "   ...>   }",
            "   ...>   return 1;",
            "   ...> }",
            'tandem> if (sign(-4) > 0) puts("plus");',
            '   ...> else puts("minus");',
            "minus",
            "tandem> ?sign",
            "int sign(int v)  // <cell 1>:2",
            "  The sign of v.",
            "tandem>",
        )
        screen.enter('if (sign(1)) printf("no newline");', "")
        screen.shows("no newline", "tandem>")
        screen.send(control("D"))
        self.assertEqual(screen.process.wait(), 0)

    def test_a_cell_is_recalled_whole_and_edited_in_a_later_run(self):
        screen = Screen(self)
        screen.type(pasted("int answer()\r{\r\treturn 41;\r\r}"), "\r")
        screen.enter("answer()", "1 + 1")
        screen.shows("(int) 2", "tandem>")
        screen.process.kill()
        self.assertEqual(stat.S_IMODE((self.folder / "tandem/history").stat().st_mode), 0o600)

        screen = Screen(self)
        screen.type(UP, UP, UP)
        screen.shows(
            "tandem> int answer()", "   ...> {", "   ...>     return 41;", "   ...>", "   ...> }"
        )
        screen.type(UP, UP, control("E"), LEFT, "\177", "2", ALT_ENTER, "an", UP, "\r")
        screen.shows("tandem> answer()", "(int) 42", "tandem>")
        screen.type(control("R"), "+ ")
        screen.shows("tandem> 1 + 1", "search: +")
        screen.type(HOME, DELETE, "4", "\r")
        screen.shows("tandem> 4 + 1", "(int) 5", "tandem>")

    def test_a_pragma_or_a_function_key_does_not_keep_a_cell_from_running(self):
        screen = Screen(self)
        screen.enter("void loop() {", "#pragma unroll", "for (int i = 0; i < 2; i++);", "}")
        screen.shows("}", "tandem>")
        screen.type("1", "\033[15~", "\033[1;2A", "\r")
        screen.shows("tandem> 1", "(int) 1", "tandem>")
        screen.send("exit\r")
        self.assertEqual(screen.process.wait(), 0)

    def test_ctrl_c_and_a_kill_lose_no_line(self):
        screen = Screen(self)
        screen.enter("void dropped() {")
        screen.type("int a;", control("C"))
        screen.shows("   ...>   int a;^C", "tandem>")
        screen.enter("void killed() {", "int b;")
        screen.process.kill()
        screen = Screen(self)
        screen.type(control("P"))
        screen.shows("tandem> void killed() {", "   ...>   int b;")
        screen.type(control("P"))
        screen.shows("tandem> void dropped() {", "   ...>   int a;")

    def test_pastes_keep_tabs_and_branches(self):
        text = 'int size(const char *s)\n{\n\treturn\tstrlen(s);\n}\n\nif (size("a\tb") != 3)\n\tputs("bad");\nelse\n\tprintf("%d\\n", "a\tb"[1]);'
        screen = Screen(self)
        for ending in ["\r", "\n", "\r\n"]:
            for keys in [text.replace("\n", ending), pasted(text.replace("\n", ending))]:
                screen.type(control("L"))
                screen.send(keys + "\r")
                screen.has(r"\n9\ntandem>\Z")
        self.assertNotRegex(screen.text(), "error|bad\n")

    def test_a_cell_larger_than_the_screen(self):
        screen = Screen(self, columns=30, rows=8)
        lines = ["int sum = 0", *(f"  + {i} /* 日本語 é {'x' * i} */" for i in range(20)), ";"]
        screen.type(pasted("\r".join(lines)))
        screen.shows("   ...> ;")
        screen.type(*[UP] * 21, control("E"), "\177", "7")
        self.assertEqual(
            screen.screen.display[screen.screen.cursor.y].rstrip(), "tandem> int sum = 7"
        )
        screen.type(ALT_ENTER)
        screen.enter("sum")
        screen.shows("(int) 197", "tandem>")
        self.assertEqual(screen.text().count("int sum"), 1)

    def test_utf8_in_any_locale(self):
        screen = Screen(self)
        screen.type('int größe = sizeof "日本語x', "\177", LEFT)
        self.assertEqual(screen.screen.cursor.x, len('tandem> int größe = sizeof "') + 4)
        screen.type(control("K"), '";', "\r", "grö", "\t", "\r")
        screen.shows("tandem> größe", "(int) 7", "tandem>")

    def test_tab(self):
        screen = Screen(self)
        screen.enter("struct Pair { int first, fitness; } pair; int twice(int value);")
        screen.type("pair.f", "\t")
        screen.shows("tandem> pair.fi", "first    int first", "fitness  int fitness")
        screen.type("t", "\t", " + twice(", "\t")
        screen.shows("tandem> pair.fitness + twice(", "int twice(int value)")
        screen.type(control("U"), "cuda", "\t")
        screen.has(r"\d+ more; Tab shows them\Z")
        self.write("my kernels/é.cu", 'puts("ran");')
        screen.type(control("U"), "%ru", "\t", " my", "\t", "\t", "\r")
        screen.shows("tandem> %run my kernels/é.cu", "ran", "tandem>")
        self.assertNotIn("more;", screen.text())

    def test_what_follows_a_cell_is_its_input(self):
        screen = Screen(self)
        screen.type('int n = 0; scanf("%d", &n);')
        screen.send("\r41\n")
        screen.has(r"tandem>\Z")
        screen.enter("n + 1")
        screen.shows("(int) 42", "tandem>")

    def test_colour_and_no_color(self):
        for no_color, color in [("", "red"), ("1", "default")]:
            self.environment["NO_COLOR"] = no_color
            screen = Screen(self)
            screen.type(control("L"))
            screen.enter("missing")
            column = screen.screen.display[1].index("error:")
            self.assertEqual(screen.screen.buffer[1][column].fg, color)
            screen.type("cudaMallo", "\t")
            self.assertEqual(bool(re.search(rb"\033\[[\d;]*m", screen.raw)), not no_color)

    def test_the_cell_is_coloured_as_it_is_typed(self):
        screen = Screen(self)
        screen.type(control("L"), 'int n = 12 + "a"[0]; /* int')
        screen.enter("")
        screen.type("int */ n")
        screen.shows('tandem> int n = 12 + "a"[0]; /* int', "   ...> int */ n")

        def colors(row, *columns):
            return [screen.screen.buffer[row][column].fg for column in columns]

        self.assertEqual(
            colors(0, 0, 8, 12, 16, 21, 32),
            ["default", "magenta", "default", "brown", "green", "cyan"],
        )
        self.assertEqual(colors(1, 3, 8, 15), ["default", "cyan", "default"])

    def test_colour_goes_on_in_a_wrapped_row_whose_start_is_off_the_screen(self):
        screen = Screen(self, columns=20, rows=4)
        screen.type(pasted("// " + "x" * 100))
        screen.shows("x" * 20, "x" * 11)
        self.assertEqual(screen.screen.buffer[0][0].fg, "cyan")

    def test_a_closing_brace_ignores_braces_in_text(self):
        screen = Screen(self)
        screen.enter("void f() {", 'puts("é{"); // {.')
        screen.type("}")
        screen.shows("tandem> void f() {", '   ...>   puts("é{"); // {.', "   ...> }")

    def test_random_keys(self):
        choices = [UP, DOWN, LEFT, HOME, DELETE, "\033b", "\033d", "\t", "\177", "{", "}", " "]
        choices += [*map(control, "ABEFKNOPRGTUWYL"), "é", "語", "cu", pasted("x\n\033y" * 40)]
        keys = random.Random(1).choices([each.encode() for each in choices] + [b"\xff"], k=600)
        screen = Screen(self, columns=20, rows=6)
        screen.enter("int kept = 4;")
        for first in range(0, len(keys), 3):
            screen.type(b"".join(keys[first : first + 3]))
        screen.type(control("C"))
        screen.enter("kept")
        screen.shows("(int) 4", "tandem>")
