"""Runs docs/examples/kalman as a user would. Usage: kalman_test.py PROGRAM"""

import itertools
import math
import random
import subprocess
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

PROGRAM = Path(sys.argv.pop(1)).resolve()


def log_likelihood(series: list[float | None], h: float, q: float) -> float:
    level, variance, total = None, h, 0.0
    for y in series:
        if level is None:
            level = y
            continue
        variance += q
        if y is not None:
            spread, error = variance + h, y - level
            total -= (math.log(2 * math.pi * spread) + error**2 / spread) / 2
            level, variance = level + error * variance / spread, variance * h / spread
    return total


class Kalman(unittest.TestCase):
    def test_each_series_reaches_its_own_maximum_and_a_second_run_resumes_there(self) -> None:
        draw = random.Random(2)
        columns = []
        for k in range(5):
            levels = itertools.accumulate(draw.gauss(0, 10**k) for _ in range(80))
            noisy = [level + draw.gauss(0, 2 * 10**k) for level in levels]
            columns.append([None if t < k or t % 7 == k + 1 else y for t, y in enumerate(noisy)])
        lines = [",".join("NA" if y is None else repr(y) for y in row) for row in zip(*columns, strict=True)]
        with TemporaryDirectory() as folder:
            Path(folder, "y.csv").write_text("\n".join(["a,b,c,d,e", *lines]))
            command = [str(PROGRAM), "fit", "y.csv", "fit.npz"]
            runs = [subprocess.run(command, cwd=folder, text=True, capture_output=True, check=True) for _ in range(2)]
        first, second = (run.stdout.splitlines() for run in runs)
        self.assertIn("Read y.csv: 80 rows from line 2; header on line 1: 'a', 'b',", runs[0].stderr)
        self.assertIn("Resuming", second[0])
        for series, line, resumed in zip(columns, first[1:], second[2:], strict=True):
            _, h, q, printed, _ = map(float, line.split())
            self.assertAlmostEqual(printed, log_likelihood(series, h, q), delta=1e-6)
            for a, b in [(1.001, 1), (0.999, 1), (1, 1.001), (1, 0.999)]:
                self.assertLess(log_likelihood(series, a * h, b * q), log_likelihood(series, h, q))
            self.assertEqual(resumed.split(), [*line.split()[:-1], "0"])


unittest.main()
