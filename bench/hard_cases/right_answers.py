"""Inputs on which the usual formulas break, with right answers from closed forms.

The formula of each case is under its name in ream_answers.cpp and in peer_answers.py.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Case:
    name: str
    description: str
    given: Array
    right: Array
    # Absolute, and as much again relative to each right entry.
    tolerance: float = 1e-12
    # Judge the members of the batch one by one.
    counted: bool = False


def real(entries: object) -> Array:
    return np.array(entries, dtype=np.float64)


def orthogonal_case() -> Case:
    """At an orthogonal A, the polar factor moves by A skew(Aᵀ dA), so the gradient of <G, U> is A skew(Aᵀ G)."""
    a = np.linalg.qr(np.random.default_rng(1).standard_normal((200, 3, 3)))[0]
    weights = np.zeros((3, 3))
    weights[0, 1] = 1
    m = a.mT @ weights
    description = "Gradient of the polar factor at 200 random orthogonal matrices"
    return Case("polar", description, a, a @ (m - m.mT) / 2, counted=True)


def second_order_cases() -> list[Case]:
    """At a rotation R, the energy Σ (s - 1)² has the Hessian of the squared norm of sym(Rᵀ dF)."""
    rotations = np.linalg.qr(np.random.default_rng(2).standard_normal((200, 3, 3)))[0]
    rotations *= np.linalg.det(rotations)[:, None, None]
    at_rest = np.eye(9) + np.einsum("nil,nkj->nijkl", rotations, rotations).reshape(200, 9, 9)
    swap = np.eye(4)[[0, 2, 1, 3]]
    signs = np.array([[[(i - j) * (j - k) * (k - i) / 2 for k in range(3)] for j in range(3)] for i in range(3)])
    flat = np.outer(real([1, 2, -1]), real([2, 1, 3]))
    normal = np.zeros((3, 3, 3, 3))
    for i in (0, 1):
        for first in ((i, 2), (2, i)):
            for second in ((i, 2), (2, i)):
                normal[*first, *second] = -0.5 / 1.75**2
    return [
        Case("fit_hessian", "Hessian of a squared norm at an exact fit", np.zeros((3, 1)), 2 * np.eye(3)),
        Case("cos_norm", "Hessian of `cos(norm(w))` at 0", np.zeros((3, 1)), -np.eye(3)),
        Case("huber", "Hessian of Huber's loss at 0", real([[0], [3]]), np.diag(real([1, 0]))),
        Case(
            "rigid", "Hessian of the squared distance to a rotation, at 200 rotations", rotations, at_rest, 1e-9, True
        ),
        Case("abs_square", "Hessian of `abs(x * x)` at 0", real([[0]]), real([[2]])),
        Case("parts", "Hessian of max(x, 0)² + min(x, 0)² at 0", real([[0]]), real([[2]])),
        Case("stretches", "Hessian of Σ (s - 1)² at 200 rotations", rotations, at_rest, 1e-9, True),
        Case("log_values", "Hessian of Σ log λ at 2 I", 2 * np.eye(2), -(np.eye(4) + swap) / 8),
        Case("normal", "Hessian of an eigenvector beside a tied pair", np.diag(real([2, 2, 0.25])), normal),
        Case("det_hessian", "Hessian of `det` at rank 1", flat, np.einsum("ikm,jln,mn->ijkl", signs, signs, flat)),
        Case("exponent", "Second derivative in the exponent of a zero base", real([[1.5]]), real([[0]])),
        Case(
            "third", "Third derivative of the square root at a repeated eigenvalue", 4 * np.eye(2), real([[27 / 256]])
        ),
        Case(
            "radius",
            "Gradient of the spectral radius beside a Jordan block",
            real([[0.8, 0, 0], [1, 0, 0], [0, 1, 0]]),
            np.outer(real([1, 0, 0]), real([1, 1.25, 1.5625])),
        ),
        Case(
            "cut_off",
            "Gradient of `pinv` when the cut-off drops 1 beside 3",
            np.diag(real([3, 1])),
            real([[0, 1 / 24], [1 / 8, 0]]),
        ),
    ]


def refused_cases() -> list[Case]:
    """Those that ream leaves to its peers."""
    gap = 2.0**-50
    return [
        Case(
            "fourth",
            "Fourth derivative of the square root at distinct eigenvalues",
            np.diag(real([1, 4])),
            real([[-15 - 15 / 2048]]),
        ),
        Case(
            "close_vector",
            "Gradient of an eigenvector 4 ε from a tie",
            np.diag(real([1, 1 + gap])),
            (1 - np.eye(2)) / (2 * gap),
        ),
    ]


def first_order_cases() -> list[Case]:
    nan, inf, cos, sin = np.nan, np.inf, np.cos(0.7), np.sin(0.7)
    double_value = real([[17, 2, 2], [2, 20, 4], [2, 4, 20]])
    complex_matrix = np.array([[1 + 1j, 2], [-1j, 2 + 1j]])
    phase = (1 + 5j) / np.sqrt(26)
    one_singular = real([[[4, 2], [2, 5]], [[1, 3], [3, 9]], [[9, 3], [3, 2]]])
    return [
        Case(
            "sqrt",
            "Gradient of the square root at a repeated eigenvalue",
            double_value,
            real([[-88, 1714, -86], [1714, -82, -37], [-86, -37, 8]]) / 29160,
        ),
        Case(
            "polar",
            "Gradient of the polar factor at equal singular values",
            real([[3, -4], [4, 3]]),
            real([[0.048, 0.036], [-0.036, 0.048]]),
        ),
        orthogonal_case(),
        Case(
            "eigenvector",
            "Gradient of an eigenvector beside a tied pair",
            np.diag(real([2, 2, 5])),
            real([[0, 0, 1], [0, 0, 2], [1, 2, 0]]),
        ),
        Case(
            "det_gradient",
            "Gradient of `det` at rank n - 1",
            real([[0, 2, 1, 0], [0, 1, 3, 1], [0, 0, 1, 2], [0, 1, 0, 1]]),
            np.outer(real([6, -4, 6, -8]), real([1, 0, 0, 0])),
        ),
        Case(
            "prod",
            "Gradient of a product with zeros",
            real([[2, 0, 7], [0, 3, 0], [2, 3, 5]]),
            real([[0, 14, 0], [0, 0, 0], [15, 10, 6]]),
        ),
        Case(
            "qr",
            "Gradient of R[0, 0] beside a zero column",
            real([[3, 0], [4, 0], [12, 0]]),
            real([[6, 0], [8, 0], [24, 0]]),
        ),
        Case(
            "lstsq",
            "`lstsq` by its default method, full rank and rank 1 in one batch",
            real(
                [
                    [[2, 0, 0, 2], [0, 1, 0, 3], [0, 0, 4, 8], [0, 0, 0, 1]],
                    [[0, 1, 2, 5], [0, 2, 4, 10], [0, 0, 0, 7], [0, 2, 4, 10]],
                ]
            ),
            real([[[1], [3], [2]], [[0], [1], [2]]]),
        ),
        Case(
            "squared_norm",
            "Gradient of a squared norm at zero",
            real([[0, 0, 0], [2, 3, 6]]),
            real([[0, 0, 0], [4, 6, 12]]),
        ),
        Case("where", "Gradient where `where` drops NaN", real([[4, 0, -9]]), real([[0.25, 3, 3]])),
        Case("where_hessian", "Its Hessian", real([[4, 0, -9]]), np.diag(real([-1 / 32, 0, 0]))),
        Case("dropped", "Gradient shared with a failed, dropped Cholesky", one_singular, real([[257 / 288]])),
        Case("dropped_hessian", "Its second derivative", one_singular, real([[-(49 / 256 + 103 / 81) / 2]])),
        Case(
            "svd",
            "SVD of a batch that holds infinity and NaN",
            real([[[0, 3, 0], [2, 0, 0], [0, 0, -7]], [[inf, 2, 3], [4, 5, 6], [7, 8, 10]], np.diag([1, nan, 2])]),
            real([[7, 3, 2], [nan] * 3, [nan] * 3])[..., None],
        ),
        Case(
            "expm",
            "`expm` of a small and a stiff matrix",
            real([[[0, 0.7], [-0.7, 0]], [[-3e6, 3e6], [1e6, -1e6]]]),
            real([[[cos, sin], [-sin, cos]], [[0.25, 0.75], [0.25, 0.75]]]),
            1e-8,
        ),
        Case(
            "norm",
            "Gradient of float32 norms of 5e25 and 5e-25",
            np.array([[3e25, 4e25], [3e-25, 4e-25]], dtype=np.float32),
            real([[0.6, 0.8], [0.6, 0.8]]),
            1e-6,
        ),
        Case(
            "det",
            "float32 `det` of a nearly singular 3 x 3",
            (10000 + np.diag([1, 2, 3])).astype(np.float32),
            real([[110006]]),
            1e-2,
        ),
        Case(
            "eigvalsh",
            "Eigenvalues 8e-10 apart",
            double_value + np.diag([2.0**-30, 0, 0]),
            real([[16], [16.000000000827843], [25.00000000010348]]),
            4e-15,
        ),
        Case(
            "long_sum",
            "float32 sum of 25 million rows",
            np.array([[1, 0.3]], dtype=np.float32),
            real([[25165824, 7549747.5]]),
            1e-5,
        ),
        Case("cholesky", "Symmetric gradient of Cholesky", real([[4, 2], [2, 10]]), real([[-0.125, 0.25], [0.25, 0]])),
        Case(
            "slogdet",
            "Gradient of the phase of a complex `det`",
            complex_matrix,
            (1 + 1j * phase.real) * np.linalg.inv(complex_matrix).conj().T,
        ),
    ]


def all_cases() -> list[Case]:
    return [*first_order_cases(), *second_order_cases(), *refused_cases()]
