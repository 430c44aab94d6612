"""Runs the MPI tests and example on 1, 2 and 3 ranks of this machine. Usage: ranks_test.py MPIRUN TESTS EXAMPLE"""

import math
import os
import random
import shutil
import struct
import subprocess
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

MPIRUN, TESTS, EXAMPLE = (Path(sys.argv.pop(1)).absolute() for _ in range(3))

# The ranks may outnumber the cores, and talk through this machine's memory alone.
SETTINGS = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def save_npy(path: Path, shape: tuple[int, ...], values: list[float]) -> None:
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}".ljust(117).encode() + b"\n"
    path.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + header + struct.pack(f"<{len(values)}d", *values))
    path.chmod(0o644)


def load_npy(path: Path) -> list[float]:
    data = path.read_bytes()
    return [x for (x,) in struct.iter_unpack("<d", data[10 + int.from_bytes(data[8:10], "little") :])]


class Ranks(unittest.TestCase):
    def setUp(self) -> None:
        folder = TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        # Open MPI is not to be run as root, which a container's user often is.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)

    def mpirun(self, ranks: int, program: Path, *arguments: str, status: int = 0) -> str:
        copy = Path(shutil.copy(program, self.folder))
        copy.chmod(0o755)
        run = subprocess.run(
            [MPIRUN, "-n", str(ranks), copy, *arguments],
            cwd=self.folder,
            env=os.environ | SETTINGS | dict.fromkeys(("HOME", "TMPDIR"), str(self.folder)),
            user=self.user,
            capture_output=True,
            text=True,
            timeout=300,
        )
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout + run.stderr

    def same_fit(self, rows: list[list[float]], means: list[list[float]]) -> list[float]:
        k, d = len(means), len(rows[0])
        save_npy(self.folder / "table.npy", (len(rows), d), [x for row in rows for x in row])
        save_npy(self.folder / "means.npy", (k, d), [x for mean in means for x in mean])
        save_npy(self.folder / "covs.npy", (k, d, d), [float(i == j) for i in range(d) for j in range(d)] * k)
        save_npy(self.folder / "log_weights.npy", (k,), [0.0] * k)
        fits = []
        for ranks in (1, 2, 3):
            self.mpirun(ranks, EXAMPLE, "table.npy", ".", "fit")
            fits.append(
                [x for name in ("means", "covs", "log_weights") for x in load_npy(self.folder / f"fit/{name}.npy")]
            )
            self.assertLess(math.dist(fits[0], fits[-1]), 1e-10)
        return fits[0]

    def test_the_library(self) -> None:
        for ranks in (1, 2, 3):
            self.assertEqual(self.mpirun(ranks, TESTS).count("No errors detected"), ranks)

    def test_the_fit_does_not_depend_on_the_ranks(self) -> None:
        draw = random.Random(1).gauss
        fit = self.same_fit([[draw(4 * (i % 2), 1), draw(0, 2)] for i in range(200)], [[1, 1], [3, -1]])
        self.assertLess(math.dist(fit[:4], (0, 0, 4, 0)), 4 * math.sqrt(10 / 100))  # four standard errors

    def test_there_may_be_fewer_rows_than_ranks(self) -> None:
        self.assertLess(math.dist(self.same_fit([[1], [5]], [[0]]), (3, 4, 0)), 1e-5)

    def test_a_missing_table_ends_every_rank(self) -> None:
        self.assertIn("absent.npy: cannot open", self.mpirun(2, EXAMPLE, "absent.npy", ".", "fit", status=2))


unittest.main()
