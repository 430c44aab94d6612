"""The rows of the table: their inputs, their sizes, their flops, and what peers must agree on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

import flops as counts
from draw import Array, Draw

Inputs = Callable[[Draw], list[Array]]
Operand = Callable[[Draw], Array]
Invariants = Callable[..., list[Array]]

CORE = (2, 3, 4, 8, 16, 31, 64, 127, 512)
SPARSE = (3, 8, 32, 96)
SQUARES = (4, 16, 64)


class Kind(Enum):
    OPERATION = "operation"
    GRADIENT = "gradient"
    WORKLOAD = "workload"
    OTHER = "other"


def as_computed(*results: Array) -> list[Array]:
    return list(results)


def symmetric_parts(*positions: int) -> Invariants:
    """A gradient in a symmetric matrix is defined by its symmetric part, and a peer need not form it."""
    return lambda *results: [(x + x.swapaxes(1, 2)) / 2 if i in positions else x for i, x in enumerate(results)]


def eigh_invariants(values: Array, vectors: Array) -> list[Array]:
    transposed = vectors.swapaxes(1, 2)
    return [values, vectors @ (values * transposed), transposed @ vectors]


def eig_invariants(real: Array, imag: Array, moduli: Array) -> list[Array]:
    order = np.lexsort((imag, real), axis=1)
    values = [np.take_along_axis(part, order, axis=1) for part in (real, imag)]
    return [*values, np.take_along_axis(moduli, order.swapaxes(1, 2), axis=2)]


def schur_invariants(t: Array, z: Array) -> list[Array]:
    return [z @ t @ z.swapaxes(1, 2), z.swapaxes(1, 2) @ z, np.tril(t, -2)]


def svd_invariants(u: Array, s: Array, vh: Array) -> list[Array]:
    return [s, u @ (s * vh), u.swapaxes(1, 2) @ u, vh @ vh.swapaxes(1, 2)]


@dataclass(frozen=True)
class Row:
    name: str
    topic: str
    """The source in ream/ that holds the row."""
    kind: Kind
    inputs: Inputs
    """The first input has n columns: Eigen picks its fixed size by that."""
    sizes: tuple[int, ...]
    flops: Callable[[int], float] = lambda _: 0
    """For one item of order n."""
    invariants: Invariants = as_computed
    batches: tuple[int, ...] = ()
    """For a row that fixes them."""


def each(*operands: Operand) -> Inputs:
    return lambda d: [operand(d) for operand in operands]


def operation(
    name: str,
    topic: str,
    operands: Inputs,
    weights: Inputs | None,
    cubes: tuple[float, float] = (0, 0),
    *,
    sizes: tuple[int, ...] = SPARSE,
    invariants: Invariants = as_computed,
    symmetric: tuple[int, ...] = (),
    batches: tuple[int, ...] = (),
) -> Iterator[Row]:
    """The row `name`, and `name_grad` for the sum of its results times `weights`.

    `cubes` are the textbook flops over n³, forward and with the gradient. `symmetric` counts operands from 1.
    """
    row = Row(name, topic, Kind.OPERATION, operands, sizes, lambda n: cubes[0] * n**3, invariants, batches)
    yield row
    if weights:
        yield replace(
            row,
            name=f"{name}_grad",
            kind=Kind.GRADIENT,
            inputs=lambda d: operands(d) + weights(d),
            flops=lambda n: cubes[1] * n**3,
            invariants=symmetric_parts(*symmetric),
        )


NUMBER, VECTOR, SQUARE = each(Draw.number), each(Draw.vector), each(Draw.square)
TWO_SQUARES, TWO_VECTORS = each(Draw.square, Draw.square), each(Draw.vector, Draw.vector)
CONDITIONED, PIVOTS = each(Draw.conditioned), each(Draw.clear_pivots)
SYSTEM, TRIANGULAR_SYSTEM = each(Draw.conditioned, Draw.vector), each(Draw.triangular, Draw.vector)


def factor_rows() -> Iterator[Row]:
    yield from operation("matmul", "cholesky", TWO_SQUARES, SQUARE, (2, 6), sizes=CORE)
    yield from operation("cholesky", "cholesky", each(Draw.covariance), SQUARE, (1 / 3, 1), sizes=CORE, symmetric=(1,))
    yield from operation("solve_triangular", "cholesky", TRIANGULAR_SYSTEM, VECTOR, sizes=CORE)
    yield from operation("cholesky_solve", "cholesky", TRIANGULAR_SYSTEM, VECTOR, sizes=CORE)

    yield from operation("solve", "lu", SYSTEM, VECTOR, (2 / 3, 2 / 3), sizes=CORE)
    yield from operation("inv", "lu", CONDITIONED, SQUARE, (2, 6), sizes=CORE)
    yield from operation("det", "lu", PIVOTS, NUMBER, (2 / 3, 2), sizes=CORE)
    yield from operation("slogdet", "lu", CONDITIONED, NUMBER, (2 / 3, 2))
    yield from operation("lu", "lu", PIVOTS, TWO_SQUARES, (2 / 3, 2))
    yield from operation("lu_factor", "lu", PIVOTS, SQUARE, (2 / 3, 2))
    yield from operation("lu_no_pivoting", "lu", each(Draw.dominant), SQUARE, (2 / 3, 2))
    yield from operation("lu_solve", "lu", SYSTEM, VECTOR, (2 / 3, 2 / 3))
    yield from operation("tensorinv", "lu", CONDITIONED, SQUARE, (2, 6), sizes=SQUARES, batches=(1,))
    yield from operation("tensorsolve", "lu", SYSTEM, VECTOR, (2 / 3, 2 / 3), sizes=SQUARES, batches=(1,))

    yield from operation("qr", "qr", each(Draw.clear_signs), TWO_SQUARES, (8 / 3, 8), sizes=CORE)
    yield from operation("qr_r", "qr", each(Draw.clear_signs), SQUARE, (4 / 3, 4))
    yield from operation("qr_pivoted", "qr", each(Draw.clear_columns), TWO_SQUARES, (8 / 3, 8))
    tall = each(lambda d: d.conditioned(2 * d.n), lambda d: d.normal(2 * d.n, 1))
    yield from operation("lstsq", "qr", tall, VECTOR, (10 / 3, 10 / 3))
    indefinite = each(Draw.indefinite, Draw.vector)
    yield from operation("ldl_solve", "eig", indefinite, VECTOR, (1 / 3, 1 / 3), symmetric=(1,))


def spectral_rows() -> Iterator[Row]:
    matrix, pair = each(Draw.indefinite), each(Draw.vector, Draw.square)
    yield from operation("eigh", "eigh", matrix, pair, (9, 15), sizes=CORE, invariants=eigh_invariants, symmetric=(1,))
    yield from operation("eigvalsh", "eigh", matrix, VECTOR, (4 / 3, 10), symmetric=(1,))
    triple = each(Draw.square, Draw.vector, Draw.square)
    yield from operation("svd", "svd", CONDITIONED, triple, (21, 29), sizes=CORE, invariants=svd_invariants)
    yield from operation("svdvals", "svd", CONDITIONED, VECTOR, (8 / 3, 23))
    yield from operation("pinv", "svd", CONDITIONED, SQUARE, (23, 27))
    for name in ("cond", "two_norm", "nuclear_norm"):
        yield from operation(name, "svd", CONDITIONED, NUMBER, (8 / 3, 21))
    yield from operation("matrix_rank", "svd", CONDITIONED, None, (8 / 3, 0))
    yield from operation("eig", "eig", each(Draw.clear_gaps), NUMBER, (25, 27), invariants=eig_invariants)
    yield from operation("eigvals", "eig", each(Draw.clear_gaps), None, (10, 0))
    yield from operation("schur", "eig", each(Draw.clear_gaps), None, (25, 0), invariants=schur_invariants)


def function_rows() -> Iterator[Row]:
    for name in ("sqrtmh", "inv_sqrtmh", "logmh", "expmh", "powmh", "funmh"):
        yield from operation(name, "functions", each(Draw.definite), SQUARE, (10, 16), symmetric=(1,))
    yield from operation("nearest_psd", "functions", each(Draw.indefinite), SQUARE, (10, 16), symmetric=(1,))
    yield from operation("expm", "functions", each(Draw.small), SQUARE, (10, 30))
    for name in ("sqrtm", "logm"):
        yield from operation(name, "functions", each(lambda d: -d.stable()), None, (28, 0))
    yield from operation("matrix_power", "functions", each(Draw.small), SQUARE, (6, 18))
    yield from operation("polar", "functions", CONDITIONED, TWO_SQUARES, (24, 32))
    yield from operation("nearest_rotation", "functions", CONDITIONED, SQUARE, (23, 31))
    yield from operation("sylvester", "functions", each(Draw.stable, Draw.stable, Draw.square), SQUARE, (60, 74))
    yield from operation("lyapunov", "functions", each(Draw.stable, Draw.square), SQUARE, (35, 49))
    contraction = each(lambda d: 0.4 * d.conditioned(), Draw.square)
    yield from operation("discrete_lyapunov", "functions", contraction, SQUARE, (35, 49))
    yield from operation("eigvalsh_generalised", "functions", Draw.pencil, VECTOR, (3, 14), symmetric=(1, 2))
    pair = each(Draw.vector, Draw.square)
    yield from operation("eigh_generalised", "functions", Draw.pencil, pair, (12, 20), symmetric=(1, 2))


def tensor_rows() -> Iterator[Row]:
    yield from operation("kron", "tensor", TWO_SQUARES, each(lambda d: d.normal(d.n**2, d.n**2)), sizes=(3, 4))
    yield from operation("outer", "tensor", TWO_VECTORS, SQUARE)
    yield from operation("cross", "tensor", TWO_VECTORS, VECTOR, sizes=(3,))
    contracted = each(Draw.square, lambda d: d.normal(d.n, d.n, d.n))
    yield from operation("tensordot", "tensor", contracted, VECTOR, (2, 6), sizes=(3, 8, 32))
    for name in ("cumsum", "softmax", "log_softmax", "transpose", "tanh"):
        yield from operation(name, "tensor", SQUARE, SQUARE)
    for name in ("sum", "max", "logsumexp", "norm", "trace"):
        yield from operation(name, "tensor", SQUARE, NUMBER)
    yield from operation("prod", "tensor", each(Draw.near_one), NUMBER)
    for name in ("any", "all", "argmax"):
        yield from operation(name, "tensor", SQUARE, None)


def elementwise_rows() -> Iterator[Row]:
    """Their time does not depend on the order, so one is enough."""
    for operand, names in (
        (Draw.square, ("atan", "sinh", "cosh", "asinh", "erf", "erfc")),
        (lambda d: d.between(-0.95, 0.95), ("tan", "asin", "acos", "atanh")),
        (lambda d: d.between(1.05, 20), ("acosh", "cbrt", "log2", "log10", "lgamma", "digamma")),
    ):
        for name in names:
            yield from operation(name, "elementwise", each(operand), SQUARE, sizes=(8,))
    for name in ("floor", "ceil", "round", "trunc"):
        yield from operation(name, "elementwise", SQUARE, None, sizes=(8,))
    for name in ("hypot", "logaddexp", "remainder", "copysign"):
        yield from operation(name, "elementwise", TWO_SQUARES, None, sizes=(8,))


def axis_rows() -> Iterator[Row]:
    for name in ("squared_norm", "var", "stddev", "vector_norm"):
        yield from operation(name, "axes", SQUARE, NUMBER)
    yield from operation("dot", "axes", TWO_VECTORS, NUMBER)
    yield from operation("normalize", "axes", VECTOR, VECTOR)
    yield from operation("sort", "axes", SQUARE, SQUARE)
    yield from operation("cumprod", "axes", each(Draw.near_one), SQUARE)
    for name in ("flip", "roll", "argmin", "count_nonzero", "argsort"):
        yield from operation(name, "axes", SQUARE, None)
    yield from operation("take_along_axis", "axes", each(Draw.square, lambda d: d.positions(d.n, d.n, d.n)), None)
    scattered = each(Draw.square, lambda d: d.positions(1, 1, d.count), Draw.square)
    yield from operation("scatter_add", "axes", scattered, None)
    yield from operation("matrix_of", "axes", NUMBER, each(lambda d: d.normal(2, 2)), sizes=(2,))
    yield from operation("while_loop", "axes", each(lambda d: np.exp(4 * d.number())), None, sizes=(2,))
    yield from operation("reverse_scan", "axes", SQUARE, None, sizes=(3, 8))


def motion_rows() -> Iterator[Row]:
    """The logarithms have no gradient rows: across the rotations, each formula has derivatives of its own."""
    yield from operation("so3_exp", "motions", each(Draw.rotation_vector), SQUARE, sizes=(3,))
    yield from operation("so3_log", "motions", each(lambda d: d.motion()[:, :3, :3]), None, sizes=(3,))
    yield from operation("se3_exp", "motions", each(Draw.twist), each(lambda d: d.normal(4, 4)), sizes=(3,))
    yield from operation("se3_log", "motions", each(Draw.motion), None, sizes=(3,))
    yield from operation("find_root", "motions", Draw.orbit, None, sizes=(2,))


def workload(
    name: str, inputs: Inputs, n: int, batches: tuple[int, ...], flops: float, invariants: Invariants = as_computed
) -> Row:
    return Row(name, "workloads", Kind.WORKLOAD, inputs, (n,), lambda _: flops, invariants, batches)


def whole_rows() -> Iterator[Row]:
    gaussian = each(Draw.covariance, Draw.vector, Draw.vector)
    yield Row("gaussian", "cholesky", Kind.GRADIENT, gaussian, CORE, lambda n: n**3, symmetric_parts(2))
    yield Row("chain", "chain", Kind.OTHER, each(*[Draw.square] * 3), (3, 32), lambda n: 20 * n**2)
    yield Row("solve_eval", "lu", Kind.OTHER, SYSTEM, (4,), batches=(1,))
    yield workload("mixture", Draw.mixture, 4, (100_000,), counts.MIXTURE, symmetric_parts(2))
    yield workload("kalman", Draw.state_space, 3, (1, 256), 202 * counts.KALMAN_STEP)
    yield workload("diffusion", Draw.diffusion, 3, (10_000,), counts.diffusion(by_qr=True))
    yield workload("diffusion_normal", Draw.diffusion, 3, (10_000,), counts.diffusion(by_qr=False))
    yield workload("alignment", Draw.structures, 3, (128,), counts.alignment())
    yield workload("gaussian_process", Draw.series, 512, (1,), counts.gaussian_process())
    yield replace(workload("hessian", each(Draw.deformation), 3, (4096,), counts.HESSIAN), topic="derivatives")
    yield replace(workload("jacobian", Draw.sightings, 12, (4096,), counts.JACOBIAN), topic="derivatives")


TOPICS = (whole_rows, factor_rows, spectral_rows, function_rows, tensor_rows, elementwise_rows, axis_rows, motion_rows)
ROWS = {row.name: row for rows in TOPICS for row in rows()}
