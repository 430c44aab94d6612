"""Runs docs/examples/gmm as a user would. Usage: gmm_test.py PROGRAM"""

import ast
import math
import random
import re
import struct
import subprocess
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

PROGRAM = Path(sys.argv.pop(1)).resolve()
Numbers = tuple[float, ...]


def load_npy(path: Path) -> Numbers:
    """The elements, flat."""
    data = path.read_bytes()
    start = 10 + int.from_bytes(data[8:10], "little")
    return struct.unpack_from(f"<{math.prod(ast.literal_eval(data[10:start].decode())['shape'])}d", data, start)


def density(x: float, y: float, mean: Numbers, cov: Numbers) -> float:
    dx, dy = x - mean[0], y - mean[1]
    det = cov[0] * cov[3] - cov[1] * cov[2]
    distance = (cov[3] * dx * dx - 2 * cov[1] * dx * dy + cov[0] * dy * dy) / det
    return math.exp(-distance / 2) / (2 * math.pi * math.sqrt(det))


class Gmm(unittest.TestCase):
    def setUp(self) -> None:
        folder = TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        draw = random.Random(1).gauss
        self.rows = [(draw(3 * (i % 2), 1), draw(4000 * (i % 2), 1000)) for i in range(200)]
        lines = [f"row{i},{x!r},{y!r},{i % 2},0.1\n" for i, (x, y) in enumerate(self.rows)]
        (self.folder / "table.csv").write_text("name,x,y,label,same\n" + "".join(lines))

    def gmm(self, arguments: str, status: int = 0) -> str:
        run = subprocess.run([PROGRAM, *arguments.split()], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout + run.stderr

    def saved(self) -> list[tuple[float, Numbers, Numbers]]:
        """A weight, mean and covariance for each component of a fit to two columns, the heaviest first."""
        logs, means, covs = (load_npy(self.folder / f"gmm-fit/{x}.npy") for x in ("log_weights", "means", "covs"))
        fit = [(math.exp(w), means[2 * k : 2 * k + 2], covs[4 * k : 4 * k + 4]) for k, w in enumerate(logs)]
        return sorted(fit, reverse=True)

    def test_it_recovers_the_mixture_behind_its_own_sample(self) -> None:
        self.assertIn("No table was given", self.gmm(""))
        truth = [(0.5, (0, 0), (1, 0.8, 0.8, 1)), (0.3, (5, -1), (0.25, 0, 0, 2.25))]
        truth += [(0.2, (-2, 4), (2.25, -0.75, -0.75, 0.5))]
        for (weight, mean, cov), (true_weight, true_mean, true_cov) in zip(self.saved(), truth, strict=True):
            error = 4 / math.sqrt(2000 * true_weight)  # four standard errors, for a variance of 1
            self.assertAlmostEqual(weight, true_weight, delta=0.01)
            self.assertLess(math.dist(mean, true_mean), error * math.sqrt(true_cov[0] + true_cov[3]))
            self.assertLess(math.dist(cov, true_cov), error * math.sqrt(2) * (true_cov[0] + true_cov[3]))

    def test_the_saved_fit_has_the_printed_likelihood_and_is_a_fixed_point_of_em(self) -> None:
        printed = re.search(r"Converged .* log-likelihood (\S+)", self.gmm("table.csv --columns x,2 -k 2"))
        assert printed
        fit = self.saved()
        joint = [[weight * density(x, y, mean, cov) for weight, mean, cov in fit] for x, y in self.rows]
        self.assertAlmostEqual(float(printed[1]), sum(math.log(sum(p)) for p in joint), delta=1e-6)
        for k, (weight, mean, cov) in enumerate(fit):
            shares = [p[k] / sum(p) for p in joint]
            self.assertAlmostEqual(sum(shares) / len(shares), weight, delta=1e-5)
            z = [((x - mean[0]) / math.sqrt(cov[0]), (y - mean[1]) / math.sqrt(cov[3])) for x, y in self.rows]
            each = [(r * a, r * b, r * a * a, r * b * b, r * a * b) for r, (a, b) in zip(shares, z, strict=True)]
            moments = [sum(terms) / sum(shares) for terms in zip(*each, strict=True)]
            self.assertLess(math.dist(moments, (0, 0, 1, 1, cov[1] / math.sqrt(cov[0] * cov[3]))), 1e-4)
        self.assertIn("Converged after 0 steps", self.gmm("table.csv --columns 1-2 --start gmm-fit"))

    def test_it_says_how_it_read_the_table(self) -> None:
        rows = "".join(f"{x!r},{y!r}\n" for x, y in self.rows)
        (self.folder / "frame.csv").write_text("0,1\n" + rows)
        self.assertIn("Read frame.csv: 201 rows from line 1; no header;", self.gmm("frame.csv -k 1"))
        self.assertIn("200 rows from line 2; header on line 1: '0', '1';", self.gmm("frame.csv -k 1 --header-rows 1"))
        (self.folder / "hash.csv").write_text(rows + "#NV,3\n")
        self.assertIn("line 201 could be a comment", self.gmm("hash.csv -k 1", status=2))
        self.assertIn("skipped lines: 201;", self.gmm("hash.csv -k 1 --comment #"))
        self.assertIn("201 rows from line 1", self.gmm("hash.csv -k 1 --columns 1 --comment="))

    def test_a_value_may_follow_an_equals_sign_and_is_decimal(self) -> None:
        fit = self.gmm("--comment= table.csv --columns name --columns=x,y -k=02 --seed 09")
        self.assertEqual(fit, self.gmm("table.csv --columns x,y -k 2 --seed 9"))

    def test_a_start_must_be_finite_and_positive_definite(self) -> None:
        for name, last, message in [("means", math.inf, 'means.npy" holds NaN'), ("covs", -1, "positive definite")]:
            self.gmm("")
            path = self.folder / f"gmm-fit/{name}.npy"
            path.write_bytes(path.read_bytes()[:-8] + struct.pack("<d", last))
            self.assertIn(message, self.gmm("--start gmm-fit", status=2))

    def test_a_doubtful_fit_says_so(self) -> None:
        self.assertIn("NOT converged after 1 steps", self.gmm("--steps 1", status=1))
        self.assertIn("nearly flat", self.gmm("table.csv --columns x,label -k 2"))

    def test_bad_input_is_named(self) -> None:
        (self.folder / "gap.csv").write_text("a,b\n1,2\n3,\n5,7\n")
        self.gmm("")
        for arguments, message in {
            "--fast": "not expected: --fast",
            "-k": "--components: 1 required",
            "-k 0": "--components: Value 0 not in range 1 to",
            "absent.csv": "absent.csv",
            "table.csv --columns 2-1": "the range 2-1",
            "table.csv --columns x,same": "column same is constant",
            "table.csv --columns x,y -k 67": "at least 201 rows, but there are 200",
            "table.csv --columns label": "different rows, but there are 2",
            "gap.csv": "data row 2 has a missing or infinite value in column 1",
            "table.csv --columns x --start gmm-fit": "the start needs means (K, 1)",
            "--start gmm-fit -k 2": "the start has 3 components, not 2",
            "table.csv --columns x,,y": "an empty item",
            "--start=": "means.npy",
            "--columns x": "--columns requires table",
            "gmm-fit/means.npy --columns x": "have no names",
            "gmm-fit/covs.npy": "must be rows by columns",
            "gmm-fit/means.npy --columns 2": "there is no column 2",
        }.items():
            with self.subTest(arguments):
                self.assertIn(message, self.gmm(arguments, status=2))


unittest.main()
