"""%profile lists copies between devices, which have their own entries in the driver table."""

import os
import re
import subprocess
import unittest

CELLS = """
char *from, *to; cudaMalloc(&from, 512); cudaMalloc(&to, 512);
cudaMemcpy3DPeerParms box = {};
box.srcPtr = make_cudaPitchedPtr(from, 64, 64, 4); box.dstPtr = make_cudaPitchedPtr(to, 64, 64, 4);
box.extent = make_cudaExtent(64, 4, 2);
%profile cudaMemcpyPeer(to, 0, from, 0, 256); cudaMemcpy3DPeer(&box);
"""


class PeerCopies(unittest.TestCase):
    def test_each_is_listed_once(self) -> None:
        command = [os.environ["TANDEM"], "--device", "cpu"]
        ran = subprocess.run(command, input=CELLS, capture_output=True, text=True, check=False)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        sizes = re.findall(r"(\d+) bytes +copy device to device", ran.stdout)
        self.assertEqual(sizes, ["256", "512"], ran.stdout)


if __name__ == "__main__":
    unittest.main()
