"""The rows in JAX, each compiled whole."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg as scipy
from jax import Array, lax

import draw
from array_models import Models
from array_rows import Function, Library, up_to
from build import BUILD

VERSION: str = jax.__version__
OPTIONS = {
    "jax_enable_x64": True,
    "jax_cpu_enable_async_dispatch": False,
    "jax_compilation_cache_dir": str(BUILD / "jax"),
    "jax_persistent_cache_min_compile_time_secs": 0,
}
for option, setting in OPTIONS.items():
    jax.config.update(option, setting)


def value_and_grad(loss: Function, *args: Array) -> list[Array]:
    value, pullback = jax.vjp(loss, *args)
    return [value, *pullback(jnp.ones_like(value))]


def lstsq_without_q(a: Array, b: Array) -> Array:
    """R of [A b] holds Qᵀb in its last column."""
    n = a.shape[2]
    r = jnp.linalg.qr(jnp.concatenate([a, b], axis=2), mode="r")
    return LIBRARY.solve_upper(r[:, :n, :n], r[:, :n, n:])


def qr_of_pivoted_columns(a: Array) -> Any:
    """JAX cannot differentiate a batch of pivoted factorisations."""
    order = scipy.qr(lax.stop_gradient(a), mode="r", pivoting=True)[1]
    return jnp.linalg.qr(jnp.take_along_axis(a, order[:, None], axis=2))


def newton_root(a: Array) -> Any:
    def is_far(x: Array) -> Array:
        return abs(x * x - a) > 1e-5 * a

    return lax.while_loop(lambda x: is_far(x).any(), lambda x: jnp.where(is_far(x), 0.5 * (x + a / x), x), a)


def eccentric_anomaly(eccentricity: Array, mean_anomaly: Array) -> Any:
    """Newton's error is the square of its last step."""

    def step(state: tuple[Array, Array]) -> tuple[Array, Array]:
        x = state[0]
        change = (x - eccentricity * jnp.sin(x) - mean_anomaly) / (1 - eccentricity * jnp.cos(x))
        return x - change, abs(change).max()

    start = (mean_anomaly, jnp.ones((), mean_anomaly.dtype))
    return lax.while_loop(lambda state: state[1] ** 2 > jnp.spacing(start[1]), step, start)[0]


def discounted_sums(x: Array) -> Any:
    def step(later: Array, row: Array) -> tuple[Array, Array]:
        return (total := row + 0.9 * later), total

    return lax.scan(step, jnp.zeros_like(x[:, 0]), x.swapaxes(0, 1), reverse=True)[1].swapaxes(0, 1)


LIBRARY = Library(
    jnp,
    value_and_grad,
    cholesky=partial(lax.linalg.cholesky, symmetrize_input=False),
    solve_lower=partial(lax.linalg.triangular_solve, left_side=True, lower=True),
    solve_upper=partial(lax.linalg.triangular_solve, left_side=True),
    solve=jnp.linalg.solve,
    eigh=partial(jnp.linalg.eigh, symmetrize_input=False),
    eigvalsh=partial(jnp.linalg.eigvalsh, symmetrize_input=False),
    logsumexp=jax.nn.logsumexp,
)
TABLE = LIBRARY.table(
    operations={
        "matmul/fused": up_to(8, lambda a, b: sum(a[:, :, k, None] * b[:, None, k, :] for k in range(a.shape[2]))),
        "cholesky_solve": lambda t, b: scipy.cho_solve((t, True), b),
        "inv": jnp.linalg.inv,
        "lu": jax.vmap(scipy.lu),
        "lu_factor": lambda a: lax.linalg.lu(a)[0],
        "lu_no_pivoting": lambda a: lax.linalg.lu(a)[0],
        "lu_solve": jax.vmap(lambda a, b: scipy.lu_solve(scipy.lu_factor(a), b)),
        "qr_r": partial(jnp.linalg.qr, mode="r"),
        "qr_pivoted": lambda a: scipy.qr(a, mode="economic", pivoting=True)[:2],
        "lstsq/augmented": lstsq_without_q,
        # The inputs need two squarings at most, and a batch pays for as many as it allows.
        "expm": jax.vmap(partial(scipy.expm, max_squarings=3)),
        "cross": partial(jnp.cross, axis=1),
        "softmax": jax.nn.softmax,
        "log_softmax": jax.nn.log_softmax,
        **{name: getattr(lax, name) for name in ("erf", "erfc", "lgamma", "digamma", "cbrt")},
        # In 0.10.2, atan itself gives wrong numbers on long arrays of doubles.
        "atan": lambda a: jnp.atan2(2 * a, 2),
        "sort": jnp.sort,
        "take_along_axis": lambda a, i: jnp.take_along_axis(a, i.astype(int), axis=2),
        "scatter_add": lambda a, i, b: a.at[i.astype(int).ravel()].add(b),
        "eigvals": lambda a: abs(jnp.linalg.eigvals(a)).sum(1),
    },
    differentiated={"lu": lambda a: jax.vmap(scipy.lu)(a)[1:], "qr_pivoted": qr_of_pivoted_columns},
    forward_only={"while_loop": newton_root, "reverse_scan": discounted_sums, "find_root": eccentric_anomaly},
)
MODELS = Models(LIBRARY)
TABLE |= MODELS.table() | MODELS.derivative_rows(jax)
TABLE |= MODELS.kalman_row(lambda step, state, steps: lax.scan(lambda s, y: (step(s, y), None), state, steps)[0])


def bind(
    function: Function, inputs: list[draw.Array], options: dict[str, int] | None = None
) -> Callable[[], list[Array]]:
    arrays = [jax.device_put(x) for x in inputs]
    compiled = jax.jit(lambda *args: jax.tree.leaves(function(*args))).lower(*arrays).compile(options)
    return lambda: [x.block_until_ready() for x in compiled(*arrays)]
