"""The rows in JAX, each compiled whole."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import jax.scipy.linalg
from jax import Array, lax

import rows

VERSION: str = jax.__version__
for option, setting in {"jax_enable_x64": True, "jax_cpu_enable_async_dispatch": False}.items():
    jax.config.update(option, setting)

Function = Callable[..., Array | Sequence[Array]]


def value_and_grad(loss: Callable[..., Array], *args: Array) -> list[Array]:
    value, pullback = jax.vjp(loss, *args)
    return [value, *pullback(jnp.ones_like(value))]


def solve_lower(t: Array, b: Array) -> Array:
    return lax.linalg.triangular_solve(t, b, left_side=True, lower=True)


def gaussian(sigma: Array, mu: Array, x: Array) -> list[Array]:
    def nll(mu: Array, sigma: Array) -> Array:
        factor = lax.linalg.cholesky(sigma)  # Symmetrising the input is what makes the gradient symmetric.
        z = solve_lower(factor, x - mu)
        return 0.5 * (z * z).sum((1, 2)) + jnp.log(jnp.diagonal(factor, axis1=1, axis2=2)).sum(1)

    return value_and_grad(nll, mu, sigma)


def kalman(a: Array, c: Array, q: Array, r: Array, y: Array) -> list[Array]:
    """One filter."""

    def loglik(a: Array, c: Array, q: Array, r: Array) -> Array:
        q, r = (q + q.T) / 2, (r + r.T) / 2

        def step(state: tuple[Array, Array], observed: Array) -> tuple[tuple[Array, Array], Array]:
            m, p = state
            cp = c @ p
            factor = lax.linalg.cholesky(cp @ c.T + r)
            z, w = solve_lower(factor, observed[:, None] - c @ m), solve_lower(factor, cp)
            term = 0.5 * (z * z).sum() + jnp.log(jnp.diagonal(factor)).sum()
            return (a @ (m + w.T @ z), a @ (p - w.T @ w) @ a.T + q), term

        return -lax.scan(step, (jnp.zeros((len(a), 1), a.dtype), jnp.eye(len(a), dtype=a.dtype)), y)[1].sum()

    return value_and_grad(loglik, a, c, q, r)


def lstsq_by_qr(a: Array, b: Array) -> Array:
    """R of [A b] holds Q'b in its last column, so Q is never formed."""
    n = a.shape[2]
    r = jnp.linalg.qr(jnp.concatenate([a, b], axis=2), mode="r")
    return lax.linalg.triangular_solve(r[:, :n, :n], r[:, :n, n:], left_side=True)


def eig(a: Array) -> list[Array]:
    values, vectors = jnp.linalg.eig(a)
    return [values.real[..., None], values.imag[..., None], abs(vectors)]


def weighted_factors(factorise: Callable[[Array], Sequence[Array]]) -> Function:
    def row(a: Array, left_weights: Array, right_weights: Array) -> list[Array]:
        def loss(a: Array) -> Array:
            *_, left, right = factorise(a)
            return (left_weights * left + right_weights * right).sum((1, 2))

        return value_and_grad(loss, a)

    return row


ROWS: dict[str, Function] = {
    "gaussian": gaussian,
    "kalman_one": lambda *inputs: [x[None] for x in kalman(*(x[0] for x in inputs))],
    "kalman_many": jax.vmap(kalman),
    "matmul/dot": jnp.matmul,
    "matmul/fused": lambda a, b: sum(a[:, :, k, None] * b[:, None, k, :] for k in range(a.shape[2])),
    "cholesky": lambda a: lax.linalg.cholesky(a, symmetrize_input=False),
    "solve_triangular": solve_lower,
    "cholesky_solve": lambda t, b: jax.scipy.linalg.cho_solve((t, True), b),
    "solve": jnp.linalg.solve,
    "lu": jax.vmap(jax.scipy.linalg.lu),
    "lu_factor": lambda a: lax.linalg.lu(a)[0],
    "lu_solve": jax.vmap(lambda a, b: jax.scipy.linalg.lu_solve(jax.scipy.linalg.lu_factor(a), b)),
    "inv": jnp.linalg.inv,
    "det": jnp.linalg.det,
    "slogdet": jnp.linalg.slogdet,
    "qr": jnp.linalg.qr,
    "lstsq": lstsq_by_qr,
    "eigh": lambda a: jnp.linalg.eigh(a, symmetrize_input=False),
    "eigvalsh": lambda a: jnp.linalg.eigvalsh(a, symmetrize_input=False),
    "svd": lambda a: jnp.linalg.svd(a, full_matrices=False),
    "svdvals": jnp.linalg.svdvals,
    "pinv": jnp.linalg.pinv,
    "kron": jax.vmap(jnp.kron),
    "outer": lambda a, b: a * b.mT,
    "cross": lambda a, b: jnp.cross(a, b, axis=1),
    "cumsum": lambda a: a.cumsum(1),
    "softmax": jax.nn.softmax,
    "matrix_rank": lambda a: jnp.linalg.matrix_rank(a).astype(a.dtype),
    "cond": jnp.linalg.cond,
    "two_norm": lambda a: jnp.linalg.matrix_norm(a, ord=2),
    "nuclear_norm": lambda a: jnp.linalg.matrix_norm(a, ord="nuc"),
    "ldl_solve/lu": jnp.linalg.solve,
    "eig": eig,
    "qr_grad": weighted_factors(jnp.linalg.qr),
    "lu_grad": weighted_factors(jax.vmap(jax.scipy.linalg.lu)),
}


def bind(function: Function, inputs: list[rows.Array]) -> Callable[[], list[Array]]:
    arrays = [jax.device_put(x) for x in inputs]
    compiled = jax.jit(lambda *args: jax.tree.leaves(function(*args))).lower(*arrays).compile()
    return lambda: [x.block_until_ready() for x in compiled(*arrays)]
