"""Runs docs/examples/spots, pose_graph or elastic as a user would. Usage: jobs_test.py PROGRAM CLASS"""

import csv
import itertools
import math
import random
import struct
import subprocess
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

PROGRAM = Path(sys.argv.pop(1)).resolve()


class InAFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(TemporaryDirectory()))

    def run_with(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        run = subprocess.run([PROGRAM, *arguments], cwd=self.folder, text=True, capture_output=True, check=False)
        self.assertEqual(run.returncode, status, run.stderr)
        return run


class Spots(InAFolder):
    def save_counts(self, shape: tuple[int, ...], counts: list[int]) -> str:
        header = f"{{'descr': '<u2', 'fortran_order': False, 'shape': {shape}}}\n".encode()
        data = struct.pack(f"<{len(counts)}H", *counts)
        (self.folder / "stack.npy").write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data)
        return "stack.npy"

    def test_it_finds_each_spot_of_a_camera_within_its_stated_error(self) -> None:
        draw = random.Random(1)
        truth = [[(x + draw.random(), 6 + 4 * draw.random()) for x in (6, 20)] for _ in range(3)]
        counts = [
            round(draw.gauss(100, 3) + sum(400 * math.exp(-(math.dist((j, i), at) ** 2) / 2) for at in spots))
            for spots, i, j in itertools.product(truth, range(16), range(28))
        ]
        run = self.run_with(self.save_counts((3, 16, 28), counts), "out.svg")
        rows = sorted(csv.DictReader(run.stdout.splitlines()), key=lambda row: (row["frame"], float(row["x"])))
        for row, (x, y) in zip(rows, itertools.chain(*truth), strict=True):
            self.assertEqual(row["good"], "1")
            self.assertLess(math.dist((x, y), (float(row["x"]), float(row["y"]))), 5 * float(row["x_error"]))
            self.assertLess(float(row["x_error"]), 0.02)
        self.assertIn("0 spots to go", run.stderr)
        self.assertEqual(len(ElementTree.parse(self.folder / "out.svg").findall("{*}circle")), 2)

    def test_a_saturated_spot_is_not_good(self) -> None:
        pixels = itertools.product(range(24), range(24))
        counts = [min(255, round(100 + 3000 * math.exp(-(math.dist(at, (12.6, 10.3)) ** 2) / 4.5))) for at in pixels]
        counts = [count + k % 3 if count < 250 else count for k, count in enumerate(counts)]
        rows = csv.DictReader(self.run_with(self.save_counts((1, 24, 24), counts)).stdout.splitlines())
        self.assertEqual({row["good"] for row in rows}, {"0"})

    def test_a_blank_stack_has_no_spots_and_one_image_is_refused(self) -> None:
        self.assertEqual(len(self.run_with(self.save_counts((1, 9, 9), [7] * 81)).stdout.splitlines()), 1)
        self.assertIn("(frames, height, width)", self.run_with(self.save_counts((9, 9), [7] * 81), status=2).stderr)


class PoseGraph(InAFolder):
    def test_the_answer_is_far_nearer_the_true_path_than_the_drifting_one(self) -> None:
        self.run_with("out.svg")
        truth, drifting, answer = (
            [tuple(map(float, point.split(","))) for point in line.attrib["points"].split()]
            for line in ElementTree.parse(self.folder / "out.svg").findall("{*}polyline")
        )
        self.assertLess(sum(map(math.dist, truth, answer)), sum(map(math.dist, truth, drifting)) / 4)


class Elastic(InAFolder):
    def test_the_flattened_cube_regains_its_shape(self) -> None:
        self.run_with("out.obj")
        lines = (self.folder / "out.obj").read_text().splitlines()
        points = [tuple(map(float, line.split()[1:])) for line in lines if line.startswith("v ")]
        rest, flat, last = points[:216], points[216:432], points[-216:]
        # The outward faces of the cube at rest enclose its volume.
        faces = [[rest[int(i)] for i in line.split()[1:]] for line in lines if line.startswith("f ")][:150]
        volume = sum(a[2] * ((b[0] - a[0]) * (d[1] - a[1]) - (b[1] - a[1]) * (d[0] - a[0])) for a, b, _, d in faces)
        self.assertEqual(volume, 125)
        self.assertEqual({z for _, _, z in flat}, {0})
        for i, j in itertools.combinations(range(0, 216, 5), 2):
            self.assertAlmostEqual(math.dist(last[i], last[j]), math.dist(rest[i], rest[j]), delta=1e-3)


unittest.main()
