"""The Debian package, unpacked but not installed."""

import re
import shutil

from installed import BUILD, binaries, check_kernelspec, check_stands_alone, check_tour, run


def test_runs_the_tour_and_depends_on_what_it_loads(tmp_path):
    quick = "CPACK_DEBIAN_COMPRESSION_TYPE=none"
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, "-D", quick)
    (package,) = tmp_path.glob("tandem_*_amd64.deb")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    tree = tmp_path / "root/usr"
    check_stands_alone(tree)
    check_kernelspec(tree)
    check_tour(tree / "bin/tandem", tree)

    depends = set(re.findall(r"lib[\w.+-]+|zlib1g", run("dpkg-deb", "--field", package, "Depends")))
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", *binaries(tree))))
    for library in needed - {"libtandem.so.0"}:
        assert (
            run("dpkg-query", "--search", f"*/x86_64-linux-gnu/{library}").split(":")[0] in depends
        )
    assert {"libc6-dev", "libstdc++-12-dev"} <= depends
    assert not [name for name in depends if "llvm" in name or "clang" in name]
    shutil.rmtree(tmp_path)
