"""Models as arithmetic on single numbers, for the peers that trace and compile it.

A number is whatever the peer traces, and `maths` is its module of `sqrt`, `log` and the like. A matrix comes in as the
list of its entries by rows. A symmetric or triangular one is worked on as the rows of its lower triangle.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from math import isqrt
from typing import Any

Vector = list[Any]
Matrix = list[Vector]

MU, LAMBDA = 0.8, 2.5
"""Lamé's parameters, as in ream/derivatives.cpp."""


def split(x: Iterable[Any], sizes: Iterable[int]) -> Matrix:
    rest = iter(x)
    return [list(islice(rest, size)) for size in sizes]


def joined(parts: Iterable[Vector]) -> Vector:
    return [entry for part in parts for entry in part]


def rows_of(entries: Vector, cols: int) -> Matrix:
    return split(entries, [cols] * (len(entries) // cols))


def lower_triangle(entries: Vector) -> Matrix:
    return [row[: i + 1] for i, row in enumerate(rows_of(entries, isqrt(len(entries))))]


def symmetric_part(entries: Vector) -> Matrix:
    a = rows_of(entries, isqrt(len(entries)))
    return [[*(0.5 * (a[i][j] + a[j][i]) for j in range(i)), a[i][i]] for i in range(len(a))]


def mirrored(lower: Matrix) -> Matrix:
    return [row + [below[i] for below in lower[i + 1 :]] for i, row in enumerate(lower)]


def add_up(terms: Iterable[Any]) -> Any:
    """Without the leading zero of `sum`, which a compiler may not drop."""
    first, *rest = terms
    return sum(rest, first)


def dot(x: Sequence[Any], y: Sequence[Any]) -> Any:
    return add_up(a * b for a, b in zip(x, y, strict=True))


def cross(x: Vector, y: Vector) -> Vector:
    return [x[i - 2] * y[i - 1] - x[i - 1] * y[i - 2] for i in range(3)]


class Cholesky:
    """A = L Lᵀ, kept as the entries below the diagonal and the reciprocals of those on it."""

    def __init__(self, maths: Any, lower: Matrix) -> None:
        self.below: Matrix = []
        self.reciprocals: Vector = []
        pivots = []
        for *left, corner in lower:
            row = self.solve(left)
            pivots.append(corner - dot(row, row) if row else corner)
            self.below.append(row)
            self.reciprocals.append(1 / maths.sqrt(pivots[-1]))
        self.half_log_det = 0.5 * add_up(map(maths.log, pivots))

    def solve(self, b: Vector) -> Vector:
        """L⁻¹ b."""
        return substitute(self.below, self.reciprocals, b)


def substitute(below: Matrix, reciprocals: Vector, b: Vector) -> Vector:
    z: Vector = []
    for row, reciprocal, entry in zip(below, reciprocals, b, strict=True):
        z.append((entry - dot(row, z) if z else entry) * reciprocal)
    return z


def gaussian(maths: Any, sigma: Vector, mu: Vector, x: Vector) -> Any:
    factor = Cholesky(maths, lower_triangle(sigma))
    z = factor.solve([a - b for a, b in zip(x, mu, strict=True)])
    return 0.5 * dot(z, z) + factor.half_log_det


def log_sum_exp(maths: Any, terms: Vector, largest: Any) -> Any:
    """The result does not depend on `largest`, so a peer need not differentiate that."""
    return largest + maths.log(add_up(maths.exp(term - largest) for term in terms))


def component(maths: Any, mean: Vector, covariance: Vector, log_weight: Any) -> Vector:
    """All that `log_density` needs of one Gaussian of a mixture. No point enters it."""
    factor = Cholesky(maths, lower_triangle(covariance))
    return [log_weight - factor.half_log_det, *mean, *factor.reciprocals, *joined(factor.below)]


def components(maths: Any, means: Vector, covariances: Vector, logits: Vector) -> Vector:
    n, normaliser = len(means) // len(logits), log_sum_exp(maths, logits, logits[0])
    each = zip(rows_of(means, n), rows_of(covariances, n * n), logits, strict=True)
    return joined(component(maths, mean, covariance, logit - normaliser) for mean, covariance, logit in each)


def log_density(prepared: Vector, x: Vector) -> Any:
    n = len(x)
    (offset,), mean, reciprocals, *below = split(prepared, [1, n, n, *range(n)])
    z = substitute(below, reciprocals, [a - b for a, b in zip(x, mean, strict=True)])
    return offset - 0.5 * dot(z, z)


def log_densities(prepared: Vector, x: Vector) -> Vector:
    """Of one point under each of `components`."""
    return [log_density(one, x) for one in rows_of(prepared, (len(x) + 1) * (len(x) + 2) // 2)]


class Kalman:
    """A filter of n states and k series. Its state is the mean and the lower triangle of the covariance."""

    def __init__(self, maths: Any, n: int, k: int) -> None:
        self.maths, self.n, self.k = maths, n, k
        self.start = [0.0] * n + [float(i == j) for i in range(n) for j in range(i + 1)]
        self.model_sizes = [n * n, k * n, n * (n + 1) // 2, k * (k + 1) // 2]

    @staticmethod
    def model(a: Vector, c: Vector, q: Vector, r: Vector) -> Vector:
        return a + c + joined(symmetric_part(q) + symmetric_part(r))

    def step(self, model: Vector, state: Vector, observed: Vector) -> tuple[Vector, Any]:
        """The next state, and this step's term of the log-likelihood."""
        n, k = self.n, self.k
        parts = split(model, self.model_sizes)
        a, c = rows_of(parts[0], n), rows_of(parts[1], n)
        q, r = split(parts[2], range(1, n + 1)), split(parts[3], range(1, k + 1))
        m, *p = split(state, [n, *range(1, n + 1)])

        cp = [[dot(row, column) for column in mirrored(p)] for row in c]
        factor = Cholesky(self.maths, [[dot(cp[i], c[j]) + r[i][j] for j in range(i + 1)] for i in range(k)])
        z = factor.solve([y - dot(row, m) for y, row in zip(observed, c, strict=True)])
        w = [factor.solve([row[j] for row in cp]) for j in range(n)]
        m = [m[i] + dot(w[i], z) for i in range(n)]
        p = mirrored([[p[i][j] - dot(w[i], w[j]) for j in range(i + 1)] for i in range(n)])
        ap = [[dot(row, column) for column in p] for row in a]
        spread = [dot(ap[i], a[j]) + q[i][j] for i in range(n) for j in range(i + 1)]
        return [dot(row, m) for row in a] + spread, -0.5 * dot(z, z) - factor.half_log_det


def energy(maths: Any, f: Vector) -> Any:
    """ψ = μ/2 (|F|² - 3) - μ log J + λ/2 (log J)², with J = det F."""
    log_j = maths.log(dot(f[:3], cross(f[3:6], f[6:])))
    return 0.5 * MU * (dot(f, f) - 3) + (0.5 * LAMBDA * log_j - MU) * log_j


def stress(maths: Any, f: Vector) -> Vector:
    """∂ψ/∂F = μ F + (λ log J - μ) cof F / J, for a peer that cannot differentiate twice."""
    rows = rows_of(f, 3)
    cofactors = joined(cross(rows[i - 2], rows[i - 1]) for i in range(3))
    j = dot(f[:3], cofactors[:3])
    scale = (LAMBDA * maths.log(j) - MU) / j
    return [MU * entry + scale * cofactor for entry, cofactor in zip(f, cofactors, strict=True)]


def reprojection(maths: Any, x: Vector, pixel: Vector) -> Vector:
    """Turns the point by Rodrigues' formula, moves it, projects it and distorts it."""
    w, shift, point, (focal, k1, k2) = rows_of(x, 3)
    angle = maths.sqrt(dot(w, w))
    reciprocal = 1 / angle
    first, second = maths.sin(angle) * reciprocal, (1 - maths.cos(angle)) * (reciprocal * reciprocal)
    once = cross(w, point)
    twice = cross(w, once)
    *plane, depth = (point[i] + first * once[i] + second * twice[i] + shift[i] for i in range(3))
    nearness = 1 / depth
    image = [entry * nearness for entry in plane]
    radius2 = dot(image, image)
    zoom = focal * (1 + radius2 * (k1 + radius2 * k2))
    return [zoom * entry - seen for entry, seen in zip(image, pixel, strict=True)]
