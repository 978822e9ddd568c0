"""The cache of precompiled headers."""

import shutil
import subprocess

from support import ProgramTest

NONE = ["--cuda-path", "none"]


class Cache(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment["XDG_CACHE_HOME"] = str(self.folder / "cache")

    def entries(self):
        return {path: path.stat().st_mtime_ns for path in self.folder.glob("cache/tandem/*.pch")}

    def check(self, *options):
        self.assertEqual(self.tandem(*NONE, *options, "-e", "min(1, 2)"), ("(int) 1\n", ""))

    def test_concurrent_starts_share_the_cache_and_damaged_entries_are_rebuilt(self):
        starts = [self.start(*NONE, "-e", "1", stdout=subprocess.PIPE) for _ in range(3)]
        self.assertEqual([each.communicate()[0] for each in starts], [b"(int) 1\n"] * 3)
        made = self.entries()
        self.assertEqual(len(made), 2)
        self.check("-Ielsewhere")
        self.assertEqual(self.entries(), made)
        for path in made:
            self.assertEqual(path.stat().st_mode & 0o077, 0)
            path.write_bytes(b"x" * path.stat().st_size)
        self.check()

    def test_entries_follow_changes_to_options_and_headers(self):
        header = self.write("system/time.h", "#include_next <time.h>\n#define EXTRA 1\n")
        options = [*NONE, "-Xcc", f"-isystem{header.parent}", "-e", "EXTRA"]
        self.assertEqual(self.tandem(*options)[0], "(int) 1\n")
        made = self.entries()
        header.write_text(header.read_text())
        self.assertEqual(self.tandem(*options)[0], "(int) 1\n")
        self.assertEqual(self.entries(), made)
        header.write_text("#include_next <time.h>\n#define EXTRA 2\n")
        self.assertEqual(self.tandem(*options)[0], "(int) 2\n")
        self.assertIn("EXTRA", self.tandem(*NONE, "-e", "EXTRA", status=1)[1])

    def test_opening_library_includes_get_an_entry_unless_shadowed(self):
        if not shutil.which("nvcc"):
            self.skipTest("no toolkit")
        self.write(
            "first.cu", "/* Top. */\n#include <cuda/std/cstdint>\nsizeof(cuda::std::int16_t)"
        )
        self.assertEqual(self.tandem("first.cu"), ("(size_t) 2\n", ""))
        with_library = self.entries()
        self.assertEqual(len(with_library), 4)
        out, errors = self.tandem(
            stdin="#include <cuda/std/cstdint>\ncuda::std::int8_t{} + 1\n"
            "%undo 2\ncuda::std::int8_t x;\n",
            status=1,
        )
        self.assertEqual(out, "(int) 1\n")
        self.assertIn("undeclared identifier 'cuda'", errors)
        self.write("mine/cuda/std/cstdint", "namespace cuda::std { using int16_t = char; }")
        self.assertEqual(self.tandem("-Imine", "first.cu"), ("(size_t) 1\n", ""))
        self.assertEqual(self.entries(), with_library)

    def test_the_program_works_without_a_cache(self):
        self.write("cache", "a file, where the folder should be")
        self.check()

    def test_a_cache_that_others_can_write_is_not_used(self):
        folder = self.folder / "cache/tandem"
        folder.mkdir(parents=True)
        folder.chmod(0o777)
        self.check()
        self.assertEqual(self.entries(), {})
