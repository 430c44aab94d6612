"""The rows in PyTorch. The `_ex` functions skip the check for failed matrices."""

import os
from collections.abc import Callable
from functools import partial, reduce

import torch
from torch import Tensor, linalg

from array_models import Models
from array_rows import Function, Library, SitsOutError, several
from draw import Array

VERSION: str = torch.__version__
torch.set_num_threads(1)


def value_and_grad(loss: Function, *args: Tensor) -> list[Tensor]:
    with torch.enable_grad():
        variables = [x.detach().requires_grad_() for x in args]
        value = loss(*variables)
        return [value.detach(), *torch.autograd.grad(value.sum(), variables)]


def in_double(f: Function) -> Function:
    """For gradients through `eig`, which in float have too few digits to pass the check."""

    def limited(*operands: Tensor) -> object:
        if operands[0].dtype != torch.float64:
            raise SitsOutError
        return f(*operands)

    return limited


LIBRARY = Library(
    torch,
    value_and_grad,
    cholesky=lambda a: linalg.cholesky_ex(a).L,
    solve_lower=partial(linalg.solve_triangular, upper=False),
    solve_upper=partial(linalg.solve_triangular, upper=True),
    solve=lambda a, b: linalg.solve_ex(a, b).result,
    eigh=linalg.eigh,
    eigvalsh=linalg.eigvalsh,
    logsumexp=torch.logsumexp,
)
TABLE = LIBRARY.table(
    operations={
        "matmul": torch.bmm,
        "cholesky_solve": lambda t, b: torch.cholesky_solve(b, t),
        "inv": lambda a: linalg.inv_ex(a).inverse,
        "lu": linalg.lu,
        "lu_factor": lambda a: linalg.lu_factor_ex(a).LU,
        "lu_no_pivoting": lambda a: linalg.lu_factor_ex(a).LU,
        "lu_solve": lambda a, b: linalg.lu_solve(*linalg.lu_factor_ex(a)[:2], b),
        "qr_r": lambda a: linalg.qr(a, mode="r").R,
        "lstsq/gels": lambda a, b: linalg.lstsq(a, b, driver="gels").solution,
        "expm": linalg.matrix_exp,
        "cross": partial(linalg.cross, dim=1),
        "softmax": lambda a: a.softmax(2),
        "log_softmax": lambda a: a.log_softmax(2),
        **{name: getattr(torch, name) for name in ("erf", "erfc", "lgamma", "digamma")},
        "cbrt": lambda a: a ** (1 / 3),
        "sort": lambda a: a.sort(stable=True).values,
        "take_along_axis": lambda a, i: a.gather(2, i.long()),
        "scatter_add": lambda a, i, b: a.index_add(0, i.long().flatten(), b),
        "eigvals": lambda a: abs(linalg.eigvals(a)).sum(1),
    },
    differentiated={
        "cholesky_solve": lambda t, b: torch.cholesky_solve(b, t.tril()),
        "lu": lambda a: linalg.lu(a)[1:],
        "qr_r": lambda a: linalg.qr(a).R,
        "discrete_lyapunov/eig": in_double(LIBRARY.discrete_lyapunov_by_eig),
        "sylvester/eig": in_double(LIBRARY.sylvester_by_eig),
        "lyapunov/eig": in_double(lambda a, c: LIBRARY.sylvester_by_eig(a, None, c)),
    },
    forward_only={"ldl_solve/ldl": lambda a, b: linalg.ldl_solve(*linalg.ldl_factor_ex(a)[:2], b)},
)
EAGER = Models(LIBRARY)
TABLE |= EAGER.table() | EAGER.kalman_row(lambda step, state, steps: reduce(step, steps, state))
TABLE |= EAGER.derivative_rows(torch.func)
if os.environ.get("REAM_BENCH_TORCH_COMPILE"):
    torch._dynamo.config.recompile_limit = 256
    TABLE |= Models(LIBRARY, partial(torch.compile, dynamic=False)).table("compiled")


def bind(function: Function, inputs: list[Array]) -> Callable[[], list[Tensor]]:
    tensors = [torch.tensor(x) for x in inputs]

    def call() -> list[Tensor]:
        with torch.no_grad():
            # LAPACK leaves its results column-major, and every peer owes row-major ones.
            return [x.contiguous() for x in several(function(*tensors))]

    return call
