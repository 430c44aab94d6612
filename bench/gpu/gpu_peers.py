"""Times PyTorch, JAX or CuPy on a GPU, on the rows and data of measure.cpp.

Usage: gpu_peers.py PEER DEVICE SECONDS [TYPE ORDER COUNT]...

DEVICE is cuda, or cpu to try the script. Prints a line of JSON for each row, and exits with 77 if the peer is missing.
"""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

# From a, b and mu to the results, of which the first is compared.
Row = Callable[[Any, Any, Any], Sequence[Any]]


@dataclass
class Peer:
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    wait: Callable[[Any], object]
    rows: dict[str, Row]


def pytorch(device: str) -> Peer:
    torch = import_module("torch")
    linalg = torch.linalg

    def gaussian(a: Any, b: Any, mu: Any) -> Sequence[Any]:
        a, mu = a.detach().requires_grad_(), mu.detach().requires_grad_()
        factor = linalg.cholesky_ex(a).L
        z = linalg.solve_triangular(factor, b - mu, upper=False)
        value = 0.5 * (z * z).sum((1, 2)) + factor.diagonal(dim1=1, dim2=2).log().sum(1)
        return (*torch.autograd.grad(value.sum(), (a, mu)), value)

    return Peer(
        lambda x: torch.tensor(x, device=device),
        lambda x: x.cpu().numpy(),
        lambda _: torch.cuda.synchronize() if device == "cuda" else None,
        {
            "gaussian": gaussian,
            "cholesky": lambda a, _b, _mu: linalg.cholesky_ex(a),
            "lu_factor": lambda a, _b, _mu: linalg.lu_factor_ex(a),
            "matmul": lambda a, _b, _mu: [a @ a],
            "solve_triangular": lambda a, b, _mu: [linalg.solve_triangular(a, b, upper=False)],
            "eigh": lambda a, _b, _mu: linalg.eigh(a),
            "svd": lambda a, _b, _mu: [linalg.svd(a)[1]],
        },
    )


def jax(device: str) -> Peer:
    library = import_module("jax")
    library.config.update("jax_enable_x64", True)
    library.config.update("jax_default_matmul_precision", "highest")
    jnp, linalg, place = library.numpy, library.lax.linalg, library.devices(device)[0]
    solve = partial(linalg.triangular_solve, left_side=True, lower=True)

    def nll(a: Any, b: Any, mu: Any) -> Any:
        factor = linalg.cholesky(a, symmetrize_input=False)
        z = solve(factor, b - mu)
        return 0.5 * (z * z).sum() + jnp.log(jnp.diagonal(factor)).sum()

    def gaussian(a: Any, b: Any, mu: Any) -> Sequence[Any]:
        value, (d_sigma, d_mu) = library.vmap(library.value_and_grad(nll, (0, 2)))(a, b, mu)
        return (d_sigma + d_sigma.mT) / 2, d_mu, value

    def svd(a: Any, _b: Any, _mu: Any) -> Sequence[Any]:
        u, s, vh = linalg.svd(a)
        return s, u, vh

    rows: dict[str, Row] = {
        "gaussian": gaussian,
        "cholesky": lambda a, _b, _mu: [linalg.cholesky(a, symmetrize_input=False)],
        "lu_factor": lambda a, _b, _mu: linalg.lu(a)[:2],
        "matmul": lambda a, _b, _mu: [a @ a],
        "solve_triangular": lambda a, b, _mu: [solve(a, b)],
        "eigh": lambda a, _b, _mu: linalg.eigh(a, symmetrize_input=False)[::-1],
        "svd": svd,
    }
    compiled = {name: library.jit(row) for name, row in rows.items()}
    return Peer(lambda x: library.device_put(x, place), np.asarray, library.block_until_ready, compiled)


def cupy(device: str) -> Peer:
    """It has neither gradients nor a batched lu_factor. NumPy, which has the same names, stands in on a CPU."""
    on_gpu = device == "cuda"
    xp = import_module("cupy" if on_gpu else "numpy")

    def gaussian(a: Any, b: Any, mu: Any) -> Sequence[Any]:
        precision = xp.linalg.inv(a)
        w = precision @ (b - mu)
        value = 0.5 * ((b - mu) * w).sum((1, 2)) + xp.log(xp.linalg.cholesky(a).diagonal(0, 1, 2)).sum(1)
        return 0.5 * (precision - w * w.transpose(0, 2, 1)), -w, value

    return Peer(
        xp.asarray,
        xp.asnumpy if on_gpu else np.asarray,
        lambda _: xp.cuda.Device().synchronize() if on_gpu else None,
        {
            "gaussian": gaussian,
            "cholesky": lambda a, _b, _mu: [xp.linalg.cholesky(a)],
            "matmul": lambda a, _b, _mu: [a @ a],
            "eigh": lambda a, _b, _mu: xp.linalg.eigh(a),
            "svd": lambda a, _b, _mu: [xp.linalg.svd(a)[1]],
        },
    )


def inputs(dtype: str, order: int, count: int) -> list[Any]:
    def noise(cols: int, start: int) -> Any:
        k = np.arange(start, start + count * order * cols, dtype=np.int64)
        return (k * k * 7919 % 1_000_003 / 1_000_003 - 0.5).astype(dtype).reshape(count, order, cols)

    u = noise(order, 1)
    return [u @ u.transpose(0, 2, 1) + np.eye(order, dtype=dtype), noise(1, 2000), noise(1, 3000)]


def best_time(peer: Peer, call: Callable[[], object], seconds: float) -> float:
    def mean_of(runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs - 1):
            call()
        peer.wait(call())
        return (time.perf_counter() - start) / runs

    mean_of(1)
    once = mean_of(1)
    runs = int(min(seconds / once, 1000))
    return min([once, *(mean_of(runs) for _ in range(3 if runs else 0))])


def main(name: str, device: str, seconds: str, *cases: str) -> int:
    try:
        peer = {"pytorch": pytorch, "jax": jax, "cupy": cupy}[name](device)
    except ImportError as missing:
        print(missing, file=sys.stderr)
        return 77
    status = 0
    for dtype, order, count in zip(cases[::3], map(int, cases[1::3]), map(int, cases[2::3]), strict=True):
        operands = [peer.upload(x) for x in inputs(dtype, order, count)]
        for row, function in peer.rows.items():
            try:
                best = best_time(peer, partial(function, *operands), float(seconds))
                total = np.abs(peer.download(function(*operands)[0])).sum(dtype=np.float64)
            except Exception as error:  # a peer's limit in one row must not cost the others
                print(f"{row}, {dtype}, {count} of order {order}: {error}", file=sys.stderr)
                status = 1
                continue
            line = {"peer": name, "row": row, "type": dtype, "order": order, "count": count}
            print(json.dumps({**line, "seconds": best, "sum": repr(float(total))}), flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
