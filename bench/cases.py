"""A case is a row at one type, size and batch. A mode is a choice of cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np

from draw import Array, Draw
from rows import CORE, ROWS, Kind, Row

DISTINCT = 1024
"""A longer batch repeats this many matrices, and this many of its results are checked."""
BEYOND_CACHE_BYTES = 2**27
EVERY_SIZE = (2, 3, 4, 5, 7, 8, 13, 16, 31, 32, 64, 127, 256, 512)


class Mode(Enum):
    QUICK = "quick"
    DEFAULT = "default"
    FULL = "full"


class Trial(Enum):
    """What a case is there to show."""

    USUAL = "usual"
    BATCH = "batch"
    BEYOND_CACHE = "beyond the cache"
    THREADS = "two threads"
    TENFOLD = "ten times the batch"


@dataclass(frozen=True)
class Case:
    name: str
    dtype: str
    n: int
    batch: int
    trial: Trial = Trial.USUAL

    def __str__(self) -> str:
        return f"{self.name}, {self.dtype}, n = {self.n}, batch {self.batch:,}"

    @property
    def row(self) -> Row:
        return ROWS[self.name]

    def inputs(self) -> list[Array]:
        drawn = self.row.inputs(Draw(self.name, min(self.batch, DISTINCT), self.n))
        return [np.ascontiguousarray(x, dtype=self.dtype) for x in drawn]

    def count(self, x: Array) -> int:
        """How many matrices an input has once it is repeated."""
        return self.batch if len(x) == DISTINCT else len(x)

    def disagreement(self, ours: list[Array], theirs: list[Array]) -> str | None:
        """Why two peers' results differ, or None if every matrix agrees to about half the digits of the type."""
        shapes = [[x.shape for x in results] for results in (ours, theirs)]
        if shapes[0] != shapes[1]:
            return f"shapes {shapes[0]} and {shapes[1]}"
        # The gaps of a spectrum shrink as 1 / n.
        tolerance = float(np.finfo(self.dtype).eps) ** 0.5 * max(1, self.n / 32)
        for i, (x, y) in enumerate(zip(self.row.invariants(*ours), self.row.invariants(*theirs), strict=True)):
            # The inputs are of order 1, so a smaller result may be mere cancellation.
            errors = abs(x - y).max(axis=(1, 2)) / np.maximum(abs(x).max(axis=(1, 2)), 1)
            worst = int(errors.argmax())
            if not errors[worst] <= tolerance:
                return f"quantity {i} of matrix {worst} is off by {errors[worst]:.1e}, above {tolerance:.1e}"
        return None


def usual_batches(row: Row, n: int) -> tuple[int, ...]:
    """2¹⁶ entries an operand: enough to hide the cost of a call from Python."""
    return row.batches or (max(1, 2**16 // n**2),)


def sizes_of(row: Row, dtype: str, mode: Mode) -> tuple[int, ...]:
    if mode is Mode.QUICK:
        return (3, 8, 16, 64) if row.sizes == CORE else row.sizes[:1]
    if mode is Mode.DEFAULT and dtype == "float32" and row.sizes[-1] > 64 and not row.batches:
        return row.sizes[:-1]  # The slowest cases run in double alone.
    return EVERY_SIZE if mode is Mode.FULL and row.sizes[-1] > 64 and not row.batches else row.sizes


def trials(row: Row, dtype: str, mode: Mode) -> Iterator[Case]:
    """The cases beyond the usual batch."""
    if row.sizes == CORE and (mode is Mode.FULL or row.kind is Kind.OPERATION or row.name == "gaussian"):
        for n in {Mode.QUICK: (4,), Mode.DEFAULT: (4, 16), Mode.FULL: (2, 3, 4, 8, 16)}[mode]:
            yield from (Case(row.name, dtype, n, batch, Trial.BATCH) for batch in (1, 64))
    if row.name in ("cholesky", "solve", "chain"):
        for n in (4,) if mode is Mode.QUICK or row.name == "chain" else (3, 4, 8):
            yield Case(row.name, dtype, n, BEYOND_CACHE_BYTES // (n * n * np.dtype(dtype).itemsize), Trial.BEYOND_CACHE)
    for n in {"gaussian": (4, 16), "eigh": (8,), "svd": (8,)}.get(row.name, ()):
        yield Case(row.name, dtype, n, 8192, Trial.THREADS)
    if row.name in ("mixture", "kalman", "hessian", "jacobian"):
        yield Case(row.name, dtype, row.sizes[0], row.batches[-1], Trial.THREADS)
    if n := {"gaussian": 4, "solve": 4, "eigh": 3, "mixture": 4}.get(row.name, 0):
        yield Case(row.name, dtype, n, 100_000, Trial.TENFOLD)


def cases_of(row: Row, dtype: str, mode: Mode, sizes: list[int] | None, batches: list[int] | None) -> Iterator[Case]:
    """Chosen sizes apply to the rows that can take any size, and leave the other rows theirs."""
    free = row.sizes[-1] >= 32 and not row.batches
    for n in sizes if sizes and free else sizes_of(row, dtype, mode):
        for batch in batches if batches and not row.batches else usual_batches(row, n):
            yield Case(row.name, dtype, n, batch)
    if not sizes and not batches:
        yield from trials(row, dtype, mode)
