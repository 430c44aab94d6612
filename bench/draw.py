"""Seeded inputs, conditioned so that a disagreement between peers is a fault and not rounding."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from array_motions import Motions

Array = NDArray[np.floating[Any]]
"""A batch of matrices: always three axes."""


def gram(a: Array) -> Array:
    result: Array = a @ a.swapaxes(1, 2) / a.shape[2] + np.eye(a.shape[1])
    return result


class Draw:
    """Random batches of order n."""

    def __init__(self, seed: str, count: int, n: int) -> None:
        self.rng = np.random.default_rng([zlib.crc32(seed.encode()), n])
        self.count = count
        self.n = n

    def normal(self, rows: int, cols: int, count: int | None = None) -> Array:
        return self.rng.standard_normal((count or self.count, rows, cols))

    def number(self) -> Array:
        return self.normal(1, 1)

    def vector(self) -> Array:
        return self.normal(self.n, 1)

    def square(self) -> Array:
        return self.normal(self.n, self.n)

    def small(self) -> Array:
        """Of norm about 2."""
        a: Array = self.square() / self.n**0.5
        return a

    def near_one(self) -> Array:
        return np.exp(self.square() / self.n)

    def between(self, low: float, high: float) -> Array:
        return self.rng.uniform(low, high, (self.count, self.n, self.n))

    def positions(self, rows: int, cols: int, end: int) -> Array:
        """Whole numbers below `end`."""
        return np.floor(self.rng.uniform(0, end, (self.count, rows, cols)))

    def covariance(self) -> Array:
        return gram(self.square())

    def triangular(self) -> Array:
        return np.linalg.cholesky(self.covariance())

    def orthogonal(self, rows: int | None = None) -> Array:
        return np.linalg.qr(self.normal(rows or self.n, self.n))[0]

    def spectrum(self) -> Array:
        """A row of descending values between 2 and 0.5, no two of them close."""
        return 2 - 1.5 * (np.arange(self.n) + self.rng.uniform(0.2, 0.8, (self.count, 1, self.n))) / self.n

    def conditioned(self, rows: int | None = None) -> Array:
        a: Array = (self.orthogonal(rows) * self.spectrum()) @ self.orthogonal()
        return a

    def symmetric(self, values: Array) -> Array:
        q = self.orthogonal()
        a = (q * values) @ q.swapaxes(1, 2)
        result: Array = (a + a.swapaxes(1, 2)) / 2
        return result

    def definite(self) -> Array:
        return self.symmetric(self.spectrum())

    def indefinite(self) -> Array:
        return self.symmetric(self.spectrum() * (-1) ** np.arange(self.n))

    def stable(self) -> Array:
        """Eigenvalues well inside the left half plane."""
        a: Array = self.conditioned() - 3 * np.eye(self.n)
        return a

    def pencil(self) -> list[Array]:
        """A and a positive definite B, with no two generalised eigenvalues close."""
        root = self.triangular()
        return [root @ self.indefinite() @ root.swapaxes(1, 2), root @ root.swapaxes(1, 2)]

    def clear_gaps(self) -> Array:
        """Conjugate pairs of eigenvalues whose real parts lie far apart, so that rounding cannot reorder them."""
        blocks = np.diag(np.arange(self.n) // 2 - self.n / 4)
        first = np.arange(0, self.n - 1, 2)
        blocks[first, first + 1], blocks[first + 1, first] = 1, -1
        basis = self.conditioned()
        a: Array = basis @ blocks @ np.linalg.inv(basis)
        return a

    def shuffle_rows(self, a: Array) -> Array:
        return np.take_along_axis(a, self.rng.random((self.count, self.n, 1)).argsort(axis=1), axis=1)

    def dominant(self) -> Array:
        """L U with multipliers well below 1 and pivots around 1, so that pivoting keeps the order of the rows."""
        shape = (self.count, self.n, self.n)
        lower = np.tril(self.rng.uniform(-1, 1, shape), -1) / (self.n + 1) ** 0.5 + np.eye(self.n)
        upper = np.triu(self.square(), 1) / self.n + np.eye(self.n) * 1.5 ** self.rng.uniform(-1, 1, shape)
        a: Array = lower @ upper
        return a

    def clear_pivots(self) -> Array:
        return self.shuffle_rows(self.dominant())

    def clear_columns(self) -> Array:
        """Q R Pᵀ, where rounding cannot change the choice of a column."""
        r = np.triu(self.square(), 1) / (8 * self.n) + np.eye(self.n) * self.spectrum()
        return self.shuffle_rows((self.orthogonal() @ r).swapaxes(1, 2)).swapaxes(1, 2)

    def clear_signs(self) -> Array:
        """No Householder pivot near zero (tau near 1), where rounding would flip a column of Q."""
        a = self.conditioned()
        clear = (abs(np.linalg.qr(a, mode="raw")[1] - 1) > 1e-5).all(axis=1)
        return np.resize(a[clear], a.shape) if clear.any() else self.clear_signs()

    def rotation_vector(self) -> Array:
        """Of an angle well between 0 and π."""
        axis = self.normal(3, 1)
        w: Array = axis * self.rng.uniform(0.5, 2.5, (self.count, 1, 1)) / np.linalg.norm(axis, axis=1, keepdims=True)
        return w

    def twist(self) -> Array:
        return np.concatenate([self.rotation_vector(), self.normal(3, 1)], axis=1)

    def motion(self) -> Array:
        motion: Array = Motions(np).se3_exp(self.twist())
        return motion

    def orbit(self) -> list[Array]:
        """An eccentricity and a mean anomaly."""
        return [self.rng.uniform(0, 0.7, (self.count, 1, 1)), self.rng.uniform(0.1, 3, (self.count, 1, 1))]

    def mixture(self) -> list[Array]:
        """Points, and the means, covariances and logits of 8 components."""
        n = self.n
        return [2 * self.vector(), self.normal(n, 1, 8), gram(self.normal(n, n, 8)), self.normal(1, 1, 8)]

    def state_space(self) -> list[Array]:
        """A, C, Q and R of a stable model with 5 series, and 202 steps of observations."""
        noise = gram(self.normal(5, 5))
        return [0.45 * self.conditioned(), self.normal(5, self.n), self.covariance(), noise, self.normal(202, 5)]

    def diffusion(self) -> list[Array]:
        """Each voxel's noisy signal, at rest and in 64 directions, and the design matrix."""
        g = self.normal(65, 3, 1)[0]
        g /= np.linalg.norm(g, axis=1, keepdims=True)
        g[0] = 0
        first, second = np.tril_indices(3)
        design = np.column_stack([-g[:, first] * g[:, second] * (2 - (first == second)), np.ones(65)])
        exponents = -np.einsum("gi,vij,gj->vg", g, self.definite() / 2, g)[..., None]
        return [np.exp(exponents + 0.02 * self.normal(65, 1)), design[None]]

    def structures(self) -> list[Array]:
        """Turned and shaken copies of a molecule of 20 atoms."""
        turn = self.orthogonal()
        turn *= np.linalg.det(turn)[:, None, None]
        return [(self.normal(20, 3, 1) + 0.3 * self.normal(20, 3)) @ turn]

    def deformation(self) -> Array:
        """Stretches between 0.5 and 2, with no reflection."""
        f = self.conditioned()
        a: Array = f * np.sign(np.linalg.det(f))[:, None, None]
        return a

    def sightings(self) -> list[Array]:
        """A camera's rotation and translation, a point well in front of it, and its lens; and the pixel observed."""
        centre = np.array([0.4, -0.4, 0.4, 0, 0, 6, 0, 0, 0, 2, 0, 0])
        spread = np.array([0.3] * 3 + [0.5] * 3 + [1.5] * 3 + [0.5, 0.1, 0.02])
        unknowns = centre + spread * self.rng.uniform(-1, 1, (self.count, 12))
        return [unknowns[..., None], self.normal(2, 1)]

    def series(self) -> list[Array]:
        """Monthly times, the logarithms of a kernel's 11 parameters, and observations."""
        times = (np.arange(self.n) / 12).reshape(1, -1, 1)
        theta = np.array([1, 20, 1, 30, 1.3, 0.7, 1.2, 0.8, 0.2, 0.15, 0.5]).reshape(1, -1, 1)
        return [times, np.log(theta), np.sin(2 * np.pi * times) + 0.5 * self.vector()]
