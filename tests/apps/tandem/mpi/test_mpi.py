"""Runs programs under Open MPI's mpirun, with every rank on this machine and on the CPU device."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TANDEM = os.environ["TANDEM"]
HALO = Path(__file__).resolve().parents[4] / "examples/mpi/halo.cu"
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
START = """
#include <mpi.h>
int rank; MPI_Init(nullptr, nullptr); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
"""


def mpirun(ranks, *arguments, launcher=(), **environment):
    return subprocess.run(
        ["mpirun", "-n", str(ranks), *launcher, TANDEM, "--device", "cpu", *arguments, "-lmpi"],
        env=os.environ | SETTINGS | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def mean_temperature(steps, width=256, height=250):
    """The result of halo.cu, computed without splitting the plate. Heat moves one column a step."""
    plate = [[0.0] * (min(steps, width) + 1) for _ in range(height + 2)]
    for _ in range(steps):
        plate[1:-1] = [
            [sum(near) / 4 for near in zip([100, *row], row[1:], above, below, strict=False)] + [0]
            for above, row, below in zip(plate, plate[1:], plate[2:], strict=False)
        ]
    return sum(map(sum, plate)) / (width * height)


@unittest.skipUnless(shutil.which("mpirun"), "Open MPI is not installed")
class Mpi(unittest.TestCase):
    def lines(self, *arguments, **options):
        ran = mpirun(*arguments, **options)
        self.assertEqual((ran.returncode, ran.stderr), (0, ""))
        return sorted(ran.stdout.splitlines())

    def test_the_example_is_right_from_a_cold_cache_that_the_ranks_fill_once(self):
        expected = [f"mean temperature after 200 steps: {mean_temperature(200):.6f}"]
        with tempfile.TemporaryDirectory() as cache:

            def entries():
                return {path: path.stat().st_ino for path in Path(cache).rglob("*.pch")}

            self.assertEqual(self.lines(4, str(HALO), XDG_CACHE_HOME=cache), expected)
            made = entries()
            self.assertEqual(len(made), 2, "one for each side")
            self.assertEqual(self.lines(1, str(HALO), XDG_CACHE_HOME=cache), expected)
            self.assertEqual(entries(), made)

    def test_each_rank_starts_on_its_own_device(self):
        code = """
        __global__ void put(int *p, int value) { *p = value; }
        int device, *managed, *pinned, sum;
        cudaGetDevice(&device); cudaMallocManaged(&managed, 4); cudaMallocHost(&pinned, 4 << 20);
        put<<<1, 1>>>(managed, rank); cudaDeviceSynchronize();
        MPI_Allreduce(managed, pinned, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        printf("%d %d %d\\n", rank, device, *pinned); MPI_Finalize();
        """
        lines = self.lines(3, "--cpu-devices", "2", "-e", START + code)
        self.assertEqual(lines, ["0 0 3", "1 1 3", "2 0 3"])

    def test_ranks_share_the_cores(self):
        code = "cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); puts(p.name);"
        names = self.lines(2, "-e", code, launcher=["--bind-to", "none"])
        share = max(len(os.sched_getaffinity(0)) // 2, 1)
        self.assertEqual([f"({share} thread" in name for name in names], [True, True], names)

    def test_a_fault_in_one_rank_is_named_and_ends_the_job(self):
        code = """
        __global__ void wild(int *p) { *p = 1; }
        if (rank == 1) wild<<<1, 1>>>(nullptr); else MPI_Barrier(MPI_COMM_WORLD);
        """
        ran = mpirun(2, "-e", START + code)
        self.assertNotEqual(ran.returncode, 0)
        self.assertRegex(ran.stderr, r"'wild\(int\*\)' failed: .*null pointer")


if __name__ == "__main__":
    unittest.main()
