"""The rows that PyTorch and JAX spell alike, over the few functions that they do not."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from array_motions import Motions

Function = Callable[..., Any]
"""From arrays to an array or several."""
Table = dict[str, Function]


class SitsOutError(Exception):
    """A form that would be far from the best at this size, or wrong in this type."""


def up_to(largest: int, f: Function) -> Function:
    def limited(*operands: Any) -> Any:
        if operands[0].shape[-1] > largest:
            raise SitsOutError
        return f(*operands)

    return limited


def several(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple | list) else [results]


def total(x: Any) -> Any:
    """Of each item."""
    return x.reshape(len(x), -1).sum(1)


@dataclass
class Library:
    xp: Any
    """torch or jax.numpy."""
    value_and_grad: Callable[..., list[Any]]
    cholesky: Function
    solve_lower: Function
    solve_upper: Function
    solve: Function
    eigh: Function
    eigvalsh: Function
    logsumexp: Function

    def eye(self, like: Any) -> Any:
        return self.xp.eye(like.shape[-1], dtype=like.dtype)

    def diagonal(self, a: Any) -> Any:
        return self.xp.diagonal(a, 0, -2, -1)

    def svd(self, a: Any) -> Any:
        return self.xp.linalg.svd(a, full_matrices=False)

    def gradient_row(self, f: Function, operands: int, *inputs: Any) -> list[Any]:
        """The inputs after the operands weigh the results."""

        def loss(*x: Any) -> Any:
            first, *rest = (
                total(w * y.reshape(w.shape)) for w, y in zip(inputs[operands:], several(f(*x)), strict=True)
            )
            return sum(rest, first)

        return self.value_and_grad(loss, *inputs[:operands])

    def funmh(self, f: Function, a: Any) -> Any:
        values, vectors = self.eigh(a)
        return (vectors * f(values)[:, None]) @ vectors.mT

    def polar(self, a: Any) -> list[Any]:
        u, s, vh = self.svd(a)
        return [u @ vh, (vh.mT * s[:, None]) @ vh]

    def nearest_rotation(self, a: Any) -> Any:
        u, _, vh = self.svd(a)
        sign = self.xp.where(self.xp.linalg.det(a) < 0, -1, 1)[:, None, None]
        return self.xp.concatenate([u[..., :-1], sign * u[..., -1:]], axis=2) @ vh

    def eigh_generalised(self, a: Any, b: Any) -> list[Any]:
        factor = self.cholesky(b)
        values, vectors = self.eigh(self.solve_lower(factor, self.solve_lower(factor, a).mT))
        return [values, self.solve_upper(factor.mT, vectors) ** 2]

    def eigvalsh_generalised(self, a: Any, b: Any) -> Any:
        factor = self.cholesky(b)
        return self.eigvalsh(self.solve_lower(factor, self.solve_lower(factor, a).mT))

    def discrete_lyapunov_by_kron(self, a: Any, c: Any) -> Any:
        product = kron(a, a)
        return self.solve(self.eye(product) - product, c.reshape(len(c), -1, 1)).reshape(c.shape)

    def discrete_lyapunov_by_eig(self, a: Any, c: Any) -> Any:
        p, u = self.xp.linalg.eig(a)
        u_inverse = self.xp.linalg.inv(u)
        return (u @ (u_inverse @ (c + 0j) @ u_inverse.mT / (1 - p[:, :, None] * p[:, None])) @ u.mT).real

    def sylvester_by_kron(self, a: Any, b: Any, c: Any) -> Any:
        eye = self.eye(a)[None]
        return self.solve(kron(a, eye) + kron(eye, b.mT), c.reshape(len(c), -1, 1)).reshape(c.shape)

    def sylvester_by_eig(self, a: Any, b: Any, c: Any) -> Any:
        """Without b, the Lyapunov equation."""
        p, u = self.xp.linalg.eig(a)
        u_inverse = self.xp.linalg.inv(u)
        q, v = (p, u_inverse.mT) if b is None else self.xp.linalg.eig(b)
        v_inverse = u.mT if b is None else self.xp.linalg.inv(v)
        return (u @ (u_inverse @ (c + 0j) @ v / (p[:, :, None] + q[:, None])) @ v_inverse).real

    def funm_by_eig(self, f: Function, a: Any) -> Any:
        values, vectors = self.xp.linalg.eig(a)
        return ((vectors * f(values)[:, None]) @ self.xp.linalg.inv(vectors)).real

    def lstsq_by_qr(self, a: Any, b: Any) -> Any:
        q, r = self.xp.linalg.qr(a)
        return self.solve_upper(r, q.mT @ b)

    def eig(self, a: Any) -> list[Any]:
        values, vectors = self.xp.linalg.eig(a)
        return [values.real, values.imag, abs(vectors)]

    def rotation_by(self, angle: Any) -> Any:
        c, s = self.xp.cos(angle), self.xp.sin(angle)
        return self.xp.concatenate([c, -s, s, c], axis=2).reshape(-1, 2, 2)

    def operations(self) -> Table:
        xp, linalg = self.xp, self.xp.linalg
        return {
            "matmul": xp.matmul,
            "cholesky": self.cholesky,
            "solve_triangular": self.solve_lower,
            "solve": self.solve,
            "det": linalg.det,
            "slogdet": linalg.slogdet,
            "tensorinv": lambda a: linalg.tensorinv(four_axes(a)).reshape(a.shape),
            "tensorsolve": lambda a, b: linalg.tensorsolve(t := four_axes(a), b.reshape(t.shape[:2])).reshape(b.shape),
            "qr": linalg.qr,
            "ldl_solve/lu": self.solve,
            "eigh": self.eigh,
            "eigvalsh": self.eigvalsh,
            "svd": self.svd,
            "svdvals": linalg.svdvals,
            "pinv": linalg.pinv,
            "cond": linalg.cond,
            "two_norm": partial(linalg.matrix_norm, ord=2),
            "nuclear_norm": partial(linalg.matrix_norm, ord="nuc"),
            "matrix_rank": linalg.matrix_rank,
            "eig": self.eig,
            "sqrtmh": partial(self.funmh, xp.sqrt),
            "inv_sqrtmh": partial(self.funmh, lambda w: w**-0.5),
            "logmh": partial(self.funmh, xp.log),
            "expmh": partial(self.funmh, xp.exp),
            "powmh": partial(self.funmh, lambda w: w**0.3),
            "funmh": partial(self.funmh, xp.tanh),
            "nearest_psd": partial(self.funmh, lambda w: w.clip(0)),
            **{name: getattr(Motions(xp), name) for name in ("so3_exp", "so3_log", "se3_exp", "se3_log")},
            "matrix_power": lambda a: linalg.matrix_power(a, 5),
            "polar": self.polar,
            "nearest_rotation": self.nearest_rotation,
            "eigh_generalised": self.eigh_generalised,
            "sylvester/kron": up_to(8, self.sylvester_by_kron),
            "lyapunov/kron": up_to(8, lambda a, c: self.sylvester_by_kron(a, a.mT, c)),
            "discrete_lyapunov/kron": up_to(8, self.discrete_lyapunov_by_kron),
            "eigvalsh_generalised": self.eigvalsh_generalised,
            "kron": kron,
            "outer": lambda a, b: a * b.mT,
            "tensordot": lambda a, b: xp.tensordot(a, b, 2),
            "cumsum": lambda a: a.cumsum(1),
            "tanh": xp.tanh,
            "transpose": lambda a: a.mT,
            "sum": total,
            "prod": lambda a: a.reshape(len(a), -1).prod(1),
            "max": lambda a: xp.amax(a, (1, 2)),
            "logsumexp": lambda a: self.logsumexp(a, (1, 2)),
            "norm": linalg.matrix_norm,
            "trace": lambda a: self.diagonal(a).sum(1),
            "any": lambda a: (a > 2).any((1, 2)),
            "all": lambda a: (a < 2).all((1, 2)),
            "argmax": lambda a: a.reshape(len(a), -1).argmax(1),
            **{name: getattr(xp, name) for name in ELEMENTWISE},
            "squared_norm": lambda a: total(a * a),
            "var": lambda a: xp.var(a, (1, 2), correction=0),
            "stddev": lambda a: xp.std(a, (1, 2), correction=0),
            "vector_norm": lambda a: linalg.vector_norm(a, ord=3, axis=(1, 2)),
            "dot": lambda a, b: total(a * b),
            "normalize": lambda a: a / linalg.vector_norm(a, axis=1, keepdims=True),
            "cumprod": lambda a: a.cumprod(1),
            "flip": lambda a: xp.flip(a, (2,)),
            "roll": lambda a: xp.roll(a, 1, 2),
            "argmin": lambda a: a.reshape(len(a), -1).argmin(1),
            "count_nonzero": lambda a: xp.count_nonzero(a, (1, 2)),
            "argsort": lambda a: xp.argsort(a, stable=True),
            "matrix_of": self.rotation_by,
        }

    def differentiated(self) -> Table:
        """What a gradient row weighs, where that is not the operation's own results."""
        return {
            "slogdet": lambda a: self.xp.linalg.slogdet(a)[1],
            "eigh": lambda a: [(pair := self.eigh(a))[0], pair[1] ** 2],
            "svd": lambda a: [(factors := self.svd(a))[0] ** 2, factors[1], factors[2] ** 2],
            "eig": lambda a: abs(self.xp.linalg.eigvals(a)).sum(1),
            "lstsq/qr": self.lstsq_by_qr,
        }

    def table(self, operations: Table, differentiated: Table, forward_only: Table) -> Table:
        """Adds the library's own operations to the common ones, and gives each its gradient row."""
        operations = self.operations() | operations
        rows = operations | forward_only
        rows["sqrtm/eig"] = partial(self.funm_by_eig, self.xp.sqrt)
        rows["logm/eig"] = partial(self.funm_by_eig, self.xp.log)
        rows["sylvester/eig"] = self.sylvester_by_eig
        rows["lyapunov/eig"] = lambda a, c: self.sylvester_by_eig(a, None, c)
        rows["discrete_lyapunov/eig"] = self.discrete_lyapunov_by_eig
        for key, f in (operations | self.differentiated() | differentiated).items():
            name, slash, form = key.partition("/")
            rows[f"{name}_grad{slash}{form}"] = partial(self.gradient_row, f, OPERANDS.get(name, 1))
        return rows


ELEMENTWISE = (
    *("tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh", "log2", "log10"),
    *("floor", "ceil", "round", "trunc", "hypot", "logaddexp", "remainder", "copysign"),
)
OPERANDS = {"sylvester": 3} | dict.fromkeys(
    (
        *("matmul", "solve_triangular", "cholesky_solve", "solve", "lu_solve", "tensorsolve", "lstsq", "ldl_solve"),
        *("lyapunov", "discrete_lyapunov", "eigh_generalised", "eigvalsh_generalised"),
        *("kron", "outer", "cross", "tensordot", "dot"),
    ),
    2,
)


def kron(a: Any, b: Any) -> Any:
    return (a[:, :, None, :, None] * b[:, None, :, None, :]).reshape(
        -1, a.shape[1] * b.shape[1], a.shape[2] * b.shape[2]
    )


def four_axes(a: Any) -> Any:
    return a.reshape((math.isqrt(a.shape[-1]),) * 4)
