"""The rows in PyTorch. The `_ex` functions skip the check for failed matrices."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, linalg

from rows import Array

VERSION: str = torch.__version__
torch.set_num_threads(1)

Function = Callable[..., Tensor | Sequence[Tensor]]


def value_and_grad(loss: Callable[..., Tensor], *args: Tensor) -> list[Tensor]:
    with torch.enable_grad():
        variables = [x.detach().requires_grad_() for x in args]
        value = loss(*variables)
        return [value.detach(), *torch.autograd.grad(value.sum(), variables)]


def gaussian(sigma: Tensor, mu: Tensor, x: Tensor) -> list[Tensor]:
    def nll(mu: Tensor, sigma: Tensor) -> Tensor:
        factor = linalg.cholesky_ex(sigma).L
        z = linalg.solve_triangular(factor, x - mu, upper=False)
        value: Tensor = 0.5 * (z * z).sum((1, 2)) + factor.diagonal(dim1=1, dim2=2).log().sum(1)
        return value

    return value_and_grad(nll, mu, sigma)


def eig(a: Tensor) -> list[Tensor]:
    values, vectors = linalg.eig(a)
    return [values.real[..., None], values.imag[..., None], vectors.abs()]


def weighted_factors(factorise: Callable[[Tensor], Sequence[Tensor]]) -> Function:
    def row(a: Tensor, left_weights: Tensor, right_weights: Tensor) -> list[Tensor]:
        def loss(a: Tensor) -> Tensor:
            *_, left, right = factorise(a)
            return (left_weights * left + right_weights * right).sum((1, 2))

        return value_and_grad(loss, a)

    return row


ROWS: dict[str, Function] = {
    "gaussian": gaussian,
    "matmul": torch.bmm,
    "cholesky": lambda a: linalg.cholesky_ex(a).L,
    "solve_triangular": lambda t, b: linalg.solve_triangular(t, b, upper=False),
    "cholesky_solve": lambda t, b: torch.cholesky_solve(b, t),
    "solve": lambda a, b: linalg.solve_ex(a, b).result,
    "lu": linalg.lu,
    "lu_factor": lambda a: linalg.lu_factor_ex(a).LU,
    "lu_solve": lambda a, b: linalg.lu_solve(*linalg.lu_factor_ex(a)[:2], b),
    "inv": lambda a: linalg.inv_ex(a).inverse,
    "det": linalg.det,
    "slogdet": linalg.slogdet,
    "qr": linalg.qr,
    "lstsq": lambda a, b: linalg.lstsq(a, b, driver="gels").solution,
    "eigh": linalg.eigh,
    "eigvalsh": linalg.eigvalsh,
    "svd": lambda a: linalg.svd(a, full_matrices=False),
    "svdvals": linalg.svdvals,
    "pinv": linalg.pinv,
    "kron": lambda a, b: (a[:, :, None, :, None] * b[:, None, :, None, :]).flatten(3).flatten(1, 2),
    "outer": lambda a, b: a * b.mT,
    "cross": lambda a, b: linalg.cross(a, b, dim=1),
    "cumsum": lambda a: a.cumsum(1),
    "softmax": lambda a: a.softmax(2),
    "matrix_rank": lambda a: linalg.matrix_rank(a).to(a.dtype),
    "cond": linalg.cond,
    "two_norm": lambda a: linalg.matrix_norm(a, ord=2),
    "nuclear_norm": lambda a: linalg.matrix_norm(a, ord="nuc"),
    "ldl_solve": lambda a, b: linalg.ldl_solve(*linalg.ldl_factor_ex(a)[:2], b),
    "eig": eig,
    "qr_grad": weighted_factors(linalg.qr),
    "lu_grad": weighted_factors(linalg.lu),
}


def bind(function: Function, inputs: list[Array]) -> Callable[[], list[Tensor]]:
    tensors = [torch.tensor(x) for x in inputs]

    def call() -> list[Tensor]:
        with torch.no_grad():
            results = function(*tensors)
            # LAPACK leaves its results column-major, and every peer owes row-major ones.
            return [x.contiguous() for x in ([results] if isinstance(results, Tensor) else results)]

    return call
