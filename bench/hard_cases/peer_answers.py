"""The cases in PyTorch and JAX. A case may have several forms, of which the table shows the best."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Function = Callable[[Any], Any]


@dataclass
class Peer:
    """What the two libraries spell differently."""

    name: str
    xp: Any
    array: Function
    grad: Callable[[Function], Function]
    hessian: Callable[[Function], Function]
    cholesky: Function
    expm: Function
    lstsq: Callable[[Any, Any], Any]
    # Beside the forms that are built from eigh and from the SVD.
    own_sqrt: list[Function]
    own_polar: list[Function]
    each: Callable[[Function], Function]
    pinv: Callable[[Any, float], Any]


def pytorch() -> Peer:
    import torch

    return Peer(
        f"PyTorch {torch.__version__}",
        torch,
        torch.tensor,
        torch.func.grad,
        torch.func.hessian,
        lambda a: torch.linalg.cholesky_ex(a).L,
        torch.linalg.matrix_exp,
        lambda a, b: torch.linalg.lstsq(a, b).solution,
        [],
        [],
        torch.func.vmap,
        torch.linalg.pinv,
    )


def jax() -> Peer:
    import jax
    import jax.scipy.linalg as linalg

    jax.config.update("jax_enable_x64", True)
    xp = jax.numpy
    return Peer(
        f"JAX {jax.__version__}",
        xp,
        xp.asarray,
        # Its complex gradient is the conjugate of the others', by convention.
        lambda f: lambda x: xp.conj(jax.grad(f)(x)),
        jax.hessian,
        xp.linalg.cholesky,
        linalg.expm,
        jax.vmap(lambda a, b: xp.linalg.lstsq(a, b)[0]),
        [lambda a: linalg.sqrtm(a).real],
        [xp.vectorize(lambda a: linalg.polar(a)[0], signature="(n,n)->(n,n)")],
        jax.vmap,
        xp.linalg.pinv,
    )


def forms(peer: Peer) -> dict[str, list[Function]]:
    xp, linalg, grad = peer.xp, peer.xp.linalg, peer.grad

    def symmetric_grad(loss: Function) -> Function:
        return grad(lambda a: loss((a + a.mT) / 2))

    def sqrt_by_eigh(a: Any) -> Any:
        w, v = linalg.eigh(a)
        return v * xp.sqrt(w) @ v.mT

    def polar_by_svd(a: Any) -> Any:
        u, _, vh = linalg.svd(a, full_matrices=False)
        return u @ vh

    def corner(f: Function) -> Function:
        return lambda a: f(a)[..., 0, 1].sum()

    def branches(x: Any) -> Any:
        return xp.where(x > 1, xp.sqrt(x), 3 * x).sum()

    def dropped(a: Any) -> Function:
        def loss(t: Any) -> Any:
            kept = peer.cholesky(a + t * peer.array(np.eye(2)))[::2]
            return xp.log(linalg.diagonal(kept)).sum()

        return loss

    def phase_and_size(a: Any) -> Any:
        sign, logabsdet = linalg.slogdet(a)
        return logabsdet + sign.imag

    def symmetric_hessian(loss: Function) -> Function:
        return peer.hessian(lambda a: loss((a + a.mT) / 2))

    def huber(x: Any) -> Any:
        return xp.where(abs(x) < 1, abs(x) ** 2 / 2, abs(x) - 0.5).sum()

    def distance_to(rotation: Function) -> Function:
        return peer.each(peer.hessian(lambda a: linalg.norm(a - rotation(a)) ** 2))

    def of_root(order: int, root: Function) -> Function:
        def at(a: Any) -> Any:
            def derivative(k: int) -> Function:
                return grad(derivative(k - 1)) if k > 0 else lambda t: xp.trace(root(a + t * direction))

            return derivative(order)(zero)

        return at

    direction = peer.array(np.diag([2.0, 1]))
    zero, weights = peer.array(np.zeros(())), peer.array(np.array([1.0, 2, 3]))
    return {
        "sqrt": [symmetric_grad(corner(f)) for f in [sqrt_by_eigh, *peer.own_sqrt]],
        "polar": [grad(corner(f)) for f in [polar_by_svd, *peer.own_polar]],
        "eigenvector": [symmetric_grad(lambda a: (linalg.eigh(a)[1][:, 2] @ weights) ** 2)],
        "det_gradient": [grad(linalg.det)],
        "prod": [grad(lambda x: x.prod(1).sum())],
        "qr": [grad(lambda a: linalg.qr(a)[1][0, 0] ** 2)],
        "lstsq": [lambda ab: peer.lstsq(ab[..., :3], ab[..., 3:])],
        "squared_norm": [grad(lambda x: (linalg.norm(x, None, 1) ** 2).sum())],
        "where": [grad(branches)],
        "where_hessian": [lambda x: peer.hessian(branches)(x[0])],
        "dropped": [lambda a: grad(dropped(a))(zero)],
        "dropped_hessian": [lambda a: peer.hessian(dropped(a))(zero)],
        "svd": [lambda a: linalg.svd(a)[1]],
        "expm": [peer.expm],
        "norm": [grad(lambda x: linalg.norm(x, None, 1).sum())],
        "det": [linalg.det],
        "eigvalsh": [linalg.eigvalsh],
        "long_sum": [lambda row: xp.tile(row, (25165824, 1)).sum(0)],
        "cholesky": [grad(lambda a: peer.cholesky(a)[1, 0])],
        "slogdet": [grad(phase_and_size)],
        "fit_hessian": [peer.hessian(lambda x: linalg.norm(x) ** 2)],
        "cos_norm": [peer.hessian(lambda x: xp.cos(linalg.norm(x)))],
        "huber": [peer.hessian(huber)],
        "rigid": [distance_to(f) for f in [polar_by_svd, *peer.own_polar]],
        "stretches": [peer.each(peer.hessian(lambda a: ((linalg.svdvals(a) - 1) ** 2).sum()))],
        "log_values": [symmetric_hessian(lambda a: xp.log(linalg.eigvalsh(a)).sum())],
        "normal": [symmetric_hessian(lambda a: linalg.eigh(a)[1][2, 0] ** 2)],
        "det_hessian": [peer.hessian(linalg.det)],
        "exponent": [peer.hessian(lambda p: (zero**p).sum())],
        "third": [of_root(3, f) for f in [sqrt_by_eigh, *peer.own_sqrt]],
        "radius": [grad(lambda a: abs(linalg.eigvals(a)).max())],
        "cut_off": [grad(lambda a: peer.pinv(a, 0.5)[0, 1])],
        "fourth": [of_root(4, f) for f in [sqrt_by_eigh, *peer.own_sqrt]],
        "close_vector": [symmetric_grad(lambda a: linalg.eigh(a)[1][0, 1] * linalg.eigh(a)[1][1, 1])],
        "parts": [peer.hessian(lambda x: (xp.maximum(x, 0 * x) ** 2 + xp.minimum(x, 0 * x) ** 2).sum())],
        "abs_square": [peer.hessian(lambda x: abs(x * x).sum())],
    }
