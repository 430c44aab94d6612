"""The rows of the table: their sizes, their seeded inputs, and what peers must agree on."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
"""A batch of matrices: always three axes."""


class Draw:
    """Random batches of order n."""

    def __init__(self, seed: str, count: int, n: int) -> None:
        self.rng = np.random.default_rng([zlib.crc32(seed.encode()), n])
        self.count = count
        self.n = n

    def normal(self, rows: int, cols: int) -> Array:
        return self.rng.standard_normal((self.count, rows, cols))

    def vector(self) -> Array:
        return self.normal(self.n, 1)

    def square(self) -> Array:
        return self.normal(self.n, self.n)

    def symmetric(self) -> Array:
        a = self.square()
        return a + a.swapaxes(1, 2)

    def positive_definite(self) -> Array:
        a = self.square()
        return a @ a.swapaxes(1, 2) / self.n + np.eye(self.n)

    def triangular(self) -> Array:
        return np.linalg.cholesky(self.positive_definite())

    def conditioned(self, rows: int | None = None) -> Array:
        """Singular values in [0.5, 2], so that a disagreement is a fault and not rounding."""
        u = np.linalg.qr(self.normal(rows or self.n, self.n)).Q
        v = np.linalg.qr(self.square()).Q
        a: Array = (u * self.rng.uniform(0.5, 2, (self.count, 1, self.n))) @ v
        return a

    def indefinite(self) -> Array:
        """Symmetric, with eigenvalues of both signs and of sizes in [0.5, 2]."""
        q = np.linalg.qr(self.square()).Q
        signs = (-1) ** np.arange(self.n)
        a: Array = (q * signs * self.rng.uniform(0.5, 2, (self.count, 1, self.n))) @ q.swapaxes(1, 2)
        return a

    def state_space(self) -> list[Array]:
        """A, C, Q and R of a stable model with 5 series, and 202 steps of observations."""
        noise = self.normal(5, 5)
        r = noise @ noise.swapaxes(1, 2) / 5 + np.eye(5)
        return [0.45 * self.conditioned(), self.normal(5, self.n), self.positive_definite(), r, self.normal(202, 5)]

    def clear_gaps(self) -> Array:
        """Conjugate pairs of eigenvalues whose real parts lie far apart, so that rounding cannot reorder them."""
        blocks = np.diag(np.arange(self.n) // 2 - self.n / 4)
        first = np.arange(0, self.n - 1, 2)
        blocks[first, first + 1], blocks[first + 1, first] = 1, -1
        basis = self.conditioned()
        a: Array = basis @ blocks @ np.linalg.inv(basis)
        return a

    def clear_pivots(self) -> Array:
        """P L U with multipliers well below 1, so that rounding cannot change the choice of a pivot."""
        shape = (self.count, self.n, self.n)
        lower = np.tril(self.rng.uniform(-0.5, 0.5, shape), -1) + np.eye(self.n)
        upper = np.triu(self.square(), 1) / self.n + np.eye(self.n) * self.rng.uniform(1, 2, shape)
        order = self.rng.random((self.count, self.n, 1)).argsort(axis=1)
        return np.take_along_axis(lower @ upper, order, axis=1)

    def clear_signs(self) -> Array:
        """No Householder pivot near zero (tau near 1), where rounding would flip a column of Q."""
        a = self.conditioned()
        clear = (abs(np.linalg.qr(a, mode="raw")[1] - 1) > 1e-4).all(axis=1)
        return np.resize(a[clear], a.shape)


def as_computed(*results: Array) -> list[Array]:
    return list(results)


def qr_invariants(q: Array, r: Array) -> list[Array]:
    signs = np.sign(np.diagonal(r, axis1=1, axis2=2))
    return [q * signs[:, None, :], r * signs[:, :, None]]


def eigh_invariants(values: Array, vectors: Array) -> list[Array]:
    transposed = vectors.swapaxes(1, 2)
    return [values, vectors @ (values * transposed), transposed @ vectors]


def eig_invariants(real: Array, imag: Array, moduli: Array) -> list[Array]:
    order = np.lexsort((imag, real), axis=1)
    values = [np.take_along_axis(part, order, axis=1) for part in (real, imag)]
    return [*values, np.take_along_axis(moduli, order.swapaxes(1, 2), axis=2)]


def svd_invariants(u: Array, s: Array, vh: Array) -> list[Array]:
    return [s, u @ (s * vh), u.swapaxes(1, 2) @ u, vh @ vh.swapaxes(1, 2)]


@dataclass(frozen=True)
class Row:
    name: str
    family: str
    """The C++ source that holds the row, in ream/ and in eigen/."""
    sizes: tuple[int, ...]
    inputs: Callable[[Draw], list[Array]]
    """The first input has n columns: Eigen picks its fixed size by that."""
    invariants: Callable[..., list[Array]] = as_computed
    eigen: bool = True
    count: int | None = None
    """The batch, for a workload that fixes it."""


TO_32 = (3, 4, 8, 16, 32)
TO_16 = (3, 4, 8, 16)
FEW = (3, 8)

ROWS = [
    Row("gaussian", "gaussian", TO_32, lambda d: [d.positive_definite(), d.vector(), d.vector()]),
    Row("matmul", "matmul", TO_32, lambda d: [d.square(), d.square()]),
    Row("cholesky", "cholesky", TO_32, lambda d: [d.positive_definite()]),
    Row("solve_triangular", "cholesky", TO_32, lambda d: [d.triangular(), d.vector()]),
    Row("cholesky_solve", "cholesky", TO_32, lambda d: [d.triangular(), d.vector()]),
    Row("solve", "lu", TO_16, lambda d: [d.conditioned(), d.vector()]),
    Row("lu", "lu", TO_16, lambda d: [d.clear_pivots()]),
    Row("lu_factor", "lu", FEW, lambda d: [d.clear_pivots()], eigen=False),
    Row("lu_solve", "lu", FEW, lambda d: [d.conditioned(), d.vector()], eigen=False),
    Row("inv", "lu", TO_16, lambda d: [d.conditioned()]),
    Row("det", "lu", TO_16, lambda d: [d.conditioned()]),
    Row("slogdet", "lu", FEW, lambda d: [d.conditioned()], eigen=False),
    Row("qr", "qr", TO_16, lambda d: [d.conditioned()], qr_invariants),
    Row("lstsq", "lstsq", TO_16, lambda d: [d.conditioned(2 * d.n), d.normal(2 * d.n, 1)]),
    Row("eigh", "eigh", TO_16, lambda d: [d.symmetric()], eigh_invariants),
    Row("eigvalsh", "eigh", FEW, lambda d: [d.symmetric()], eigen=False),
    Row("svd", "svd", TO_16, lambda d: [d.square()], svd_invariants),
    Row("svdvals", "svd", FEW, lambda d: [d.square()], eigen=False),
    Row("pinv", "svd", FEW, lambda d: [d.conditioned()], eigen=False),
    Row("matrix_rank", "svd", FEW, lambda d: [d.conditioned()], eigen=False),
    Row("cond", "svd", FEW, lambda d: [d.conditioned()], eigen=False),
    Row("two_norm", "svd", FEW, lambda d: [d.conditioned()], eigen=False),
    Row("nuclear_norm", "svd", FEW, lambda d: [d.conditioned()], eigen=False),
    Row("ldl_solve", "ldl", TO_16, lambda d: [d.indefinite(), d.vector()], eigen=False),
    Row("eig", "eig", TO_16, lambda d: [d.clear_gaps()], eig_invariants, eigen=False),
    Row("qr_grad", "gradients", TO_16, lambda d: [d.clear_signs(), d.square(), d.square()], eigen=False),
    Row("lu_grad", "gradients", TO_16, lambda d: [d.clear_pivots(), d.square(), d.square()], eigen=False),
    Row("kron", "tensor", (3,), lambda d: [d.square(), d.square()], eigen=False),
    Row("outer", "tensor", FEW, lambda d: [d.vector(), d.vector()], eigen=False),
    Row("cross", "tensor", (3,), lambda d: [d.vector(), d.vector()], eigen=False),
    Row("cumsum", "tensor", FEW, lambda d: [d.square()], eigen=False),
    Row("softmax", "tensor", FEW, lambda d: [d.square()], eigen=False),
    Row("kalman_one", "kalman", (3,), Draw.state_space, eigen=False, count=1),
    Row("kalman_many", "kalman", (3,), Draw.state_space, eigen=False, count=10_000),
]


@dataclass(frozen=True)
class Case:
    """One line of the table."""

    row: Row
    dtype: str
    n: int

    def __str__(self) -> str:
        return f"{self.row.name} {self.dtype} n={self.n}"

    @property
    def batch(self) -> int:
        """Thousands up to n = 32, which hides the cost of a call from Python. Beyond that, memory sets the limit."""
        return self.row.count or max(1, min(32_000 // self.n, 2**22 // self.n**2))

    def inputs(self) -> list[Array]:
        drawn = self.row.inputs(Draw(self.row.name, self.batch, self.n))
        return [np.ascontiguousarray(x, dtype=self.dtype) for x in drawn]

    def disagreement(self, ours: list[Array], theirs: list[Array]) -> str | None:
        """Why two peers' results differ, or None if every matrix agrees to half the digits of the type."""
        shapes = [[x.shape for x in results] for results in (ours, theirs)]
        if shapes[0] != shapes[1]:
            return f"shapes {shapes[0]} and {shapes[1]}"
        tolerance = float(np.finfo(self.dtype).eps) ** 0.5
        for i, (x, y) in enumerate(zip(self.row.invariants(*ours), self.row.invariants(*theirs), strict=True)):
            # The inputs are of order 1, so a smaller result may be mere cancellation.
            errors = abs(x - y).max(axis=(1, 2)) / np.maximum(abs(x).max(axis=(1, 2)), 1)
            worst = int(errors.argmax())
            if not errors[worst] <= tolerance:
                return f"quantity {i} of matrix {worst} is off by {errors[worst]:.1e}, above {tolerance:.1e}"
        return None
