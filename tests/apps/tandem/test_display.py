"""Pointers, pictures and plots, whose output is read back as a browser or viewer would read it."""

import base64
import random
import re
import struct
import zlib
from html.parser import HTMLParser
from xml.etree import ElementTree

from support import ProgramTest, Terminal

SVG = "{http://www.w3.org/2000/svg}"
MAGENTA, COLDEST, HOTTEST = (255, 0, 255), (68, 1, 84), (253, 231, 37)


def png_predictor(kind, left, above, corner):
    nearest = min(left, above, corner, key=lambda each: abs(left + above - corner - each))
    return [0, left, above, (left + above) // 2, nearest][kind]


def pixels_of(png):
    """Decodes an 8-bit RGB PNG file into rows of pixels."""
    at, packed = 8, b""
    while at < len(png):
        size, kind = struct.unpack_from(">I4s", png, at)
        packed += png[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    stride = 3 * struct.unpack_from(">I", png, 16)[0]
    data, rows, above = zlib.decompress(packed), [], bytes(stride + 3)
    for start in range(0, len(data), stride + 1):
        row = bytearray(3) + data[start + 1 : start + 1 + stride]
        for i in range(3, len(row)):
            row[i] = (row[i] + png_predictor(data[start], row[i - 3], above[i], above[i - 3])) % 256
        rows.append([tuple(row[i : i + 3]) for i in range(3, len(row), 3)])
        above = row
    return rows


class Document(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.pieces, self.images = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "img":
            self.images.append(base64.b64decode(dict(attrs)["src"].split(",")[1]))

    def handle_data(self, data):
        self.pieces.append(data)


class Pointers(ProgramTest):
    def test_a_pointer_shows_its_contents_and_allocation(self):
        out, _ = self.tandem(
            stdin="""
            __global__ void fill(int *to) { to[threadIdx.x] = threadIdx.x; }
            int *d; char *text; float2 *m; struct Opaque; int local = 1;
            cudaMalloc(&d, 1024); cudaMalloc(&text, 4); cudaMemcpy(text, "abcd", 4, cudaMemcpyDefault);
            cudaMallocManaged(&m, 8); *m = {1, 2};
            fill<<<1, 256>>>(d); d
            d + 254
            text
            m
            (Opaque *)d
            &local
            cudaFree(d); d
            """
        )
        first = ", ".join(map(str, range(100)))
        self.assertEqual(
            re.sub("0x[0-9a-f]+", "@", out).splitlines(),
            [
                f"(int *) @ {{{first}, ...}} (256 elements, in 1 KiB of device memory)",
                "(int *) @ {254, 255} (2 elements, from byte 1016 in 1 KiB of device memory)",
                '(char *) @ "abcd" (4 elements, in 4 bytes of device memory)',
                "(float2 *) @ {{x = 1.0, y = 2.0}} (1 element, in 8 bytes of managed memory)",
                "(Opaque *) @ (in 1 KiB of device memory)",
                "(int *) @",
                "(int *) @ (in no allocation: freed, or out of bounds)",
            ],
        )

    def test_the_functions_need_no_more_than_cpp11(self):
        code = "float a[] = {1, 2}; tandem::plot(a); tandem::compare(a, a)"
        self.assertIn("(bool) true", self.tandem("-std=c++11", "-e", code)[0])


class Pictures(ProgramTest):
    def picture(self, name):
        return pixels_of((self.folder / name).read_bytes())

    def test_a_file_has_a_pixel_for_each_element(self):
        numbers = random.Random(1)
        colors = [tuple(numbers.randrange(256) for _ in range(3)) for _ in range(35)]
        listed = ", ".join(f"{{{r}, {g}, {b}, 0}}" for r, g, b in colors)
        self.tandem(
            stdin=f"""
            __device__ uchar4 colors[] = {{{listed}}};
            %image colors 7 5 file="é b.png"
            %image colors 2 5 pitch=28 file=left.png
            unsigned char bytes[] = {{0, 10, 20, 30, 40, 200}};
            %image bytes 3 2 file=gray.png
            %image bytes 1 2 channels=3 file=packed.png
            float levels[2][2] = {{{{-3, NAN}}, {{5, INFINITY}}}};
            %image levels file=heat.png
            %image levels range=-4,0 colors=gray file=range.png
            float3 light[] = {{{{1, 0, 0.2f}}}};
            tandem::image(light, 1, 1, tandem::file("light.png"));
            """
        )
        rows = [colors[y * 7 : y * 7 + 7] for y in range(5)]
        self.assertEqual(self.picture("é b.png"), rows)
        self.assertEqual(self.picture("left.png"), [row[:2] for row in rows])
        self.assertEqual(self.picture("gray.png")[1], [(30,) * 3, (40,) * 3, (200,) * 3])
        self.assertEqual(self.picture("packed.png"), [[(0, 10, 20)], [(30, 40, 200)]])
        self.assertEqual(self.picture("heat.png"), [[COLDEST, MAGENTA], [HOTTEST, MAGENTA]])
        self.assertEqual([row[0] for row in self.picture("range.png")], [(64,) * 3, (255,) * 3])
        self.assertEqual(self.picture("light.png"), [[(255, 0, 51)]])

    def test_large_data_is_downsampled_and_keeps_its_outliers(self):
        self.tandem(
            stdin="""
            float *m; cudaMallocManaged(&m, 4000 * 100 * 4); memset(m, 0, 4000 * 100 * 4);
            m[50 * 4000 + 2001] = NAN; m[123457] = 1000; m[300001] = -500;
            %image m 4000 100 file=image.html
            %plot m file=plot.svg
            """
        )
        page = Document((self.folder / "image.html").read_text())
        rows = pixels_of(page.images[0])
        self.assertEqual((len(rows[0]), len(rows)), (1000, 25))
        self.assertEqual(rows[12][500], MAGENTA)
        self.assertIn("min -500, max 1000, mean 0.00125, 1 NaN", page.pieces)
        line = ElementTree.parse(self.folder / "plot.svg").find(f"{SVG}path[@stroke-linecap]")
        heights = [float(y) for y in re.findall(r"L\S+ ([\d.]+)", line.get("d"))]
        self.assertLessEqual(len(heights), 2000)
        top, zero, bottom = sorted(set(heights))
        self.assertAlmostEqual((zero - top) / (bottom - zero), 2, places=2)

    def test_any_numbers_make_a_plot_within_its_frame(self):
        numbers = random.Random(2)
        extremes = ["0", "1", "1 + 1e-15", "-1", "1e308", "-1.7e308", "5e-324", "NAN", "INFINITY"]
        arrays = [numbers.choices(extremes, k=numbers.randint(1, 4)) for _ in range(150)]
        listed = ", ".join("{" + ", ".join(each) + "}" for each in arrays)
        self.tandem(
            "-e",
            f"""#include <string>
            #include <vector>
            std::vector<std::vector<double>> many = {{{listed}}};
            for (int i = 0; i < {len(arrays)}; i++) {{
              tandem::plot(many[i], tandem::logscale(i % 3 ? "" : "y"),
                           tandem::file(std::to_string(i) + ".svg"));
              tandem::plot(many[i], tandem::x(many[i]), tandem::logscale(i % 2 ? "x" : ""),
                           tandem::file(std::to_string(i) + "x.svg"));
              tandem::image(many[i], many[i].size(), 1, tandem::file("image.png"));
            }}""",
        )
        plots = list(self.folder.glob("*.svg"))
        self.assertEqual(len(plots), 2 * len(arrays))
        for plot in plots:
            for path in ElementTree.parse(plot).iter(f"{SVG}path"):
                self.assertRegex(path.get("d"), r"^([MLHVh ]\d{1,3}(\.\d)?)*$", plot.name)

    def test_markup_shows_as_text(self):
        title = "<script>x</script> & $a$ \\\\(b\\\\) \\033[2J \\xff"
        shown = "<script>x</script> & $a$ \\(b\\) \\x1b[2J \\xff"
        self.tandem(
            stdin=f"""
            template <class> struct Box {{ const char *name; }};
            template <class> float values[2] = {{1, 2}};
            struct marquee; Box<marquee> boxes[] = {{{{"<iframe>"}}}};
            %show boxes title="{title}" file=table.html
            %image values<marquee> 2 1 title="{title}" file=image.html
            %plot values<marquee> title="{title}" xlabel=<a>"\\ file=plot.svg
            """
        )
        for name, word in [("table", '{name = "<iframe>"}'), ("image", "values<marquee>: 2")]:
            page = Document((self.folder / f"{name}.html").read_text())
            self.assertFalse(page.tags & {"script", "iframe", "marquee"})
            self.assertIn(shown, "".join(page.pieces))
            self.assertIn(word, "".join(page.pieces))
            self.assertFalse([each for each in page.pieces if re.search(r"\$.*\$|\\\(", each)])
        texts = {each.text for each in ElementTree.parse(self.folder / "plot.svg").iter()}
        self.assertLessEqual({shown, "values<marquee>", '<a>"\\'}, texts)


class AtATerminal(ProgramTest):
    def show(self, **settings):
        self.environment.pop("NO_COLOR", None)
        self.environment |= {"TERM": "xterm"} | settings
        self.write("cell.cu", 'uchar3 dot[] = {{1, 2, 3}};\n%image dot 1 1\nputs("done");\n')
        terminal = Terminal(self)
        terminal.send("%run cell.cu\n")
        return terminal.expect("done")

    def test_an_image_is_colour_blocks(self):
        self.assertIn("\033[38;2;1;2;3;48;2;1;2;3m▀", self.show())

    def test_no_color_gets_text(self):
        self.assertRegex(self.show(NO_COLOR="1"), r"uchar3 in host memory\s+\.\.\s+min 1")

    def test_ctrl_c_ends_a_long_read(self):
        terminal = Terminal(self)
        terminal.ask("#include <sys/mman.h>")
        terminal.ask(
            "auto many = (char *)mmap(0, 1L << 38, PROT_READ, MAP_PRIVATE | MAP_ANON, 0, 0);"
        )
        terminal.send('printf("%d\\n", 6 * 7); tandem::show(many, 1L << 38);\n')
        terminal.expect("42")
        terminal.send("\x03")
        self.assertRegex(terminal.expect("tandem> "), "error: interrupted\\s+tandem> ")
        self.assertIn("(bool) true", terminal.ask("many != MAP_FAILED"))
