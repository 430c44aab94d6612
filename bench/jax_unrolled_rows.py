"""The scalar models in JAX. Each entry of a matrix is an array over the batch, so XLA sees only elementwise work."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

import jax_rows
import scalar_models as models
from array_rows import SitsOutError, Table, up_to
from jax_rows import value_and_grad
from scalar_models import Vector

VERSION = jax_rows.VERSION
# XLA prefers 256 bits even where there are 512.
bind = partial(jax_rows.bind, options={"xla_cpu_prefer_vector_width": 512})


def entries(x: Array) -> Vector:
    return list(x.reshape(len(x), -1).T)


def matrices(parts: Vector, *shape: int) -> Array:
    return jnp.stack(parts, axis=1).reshape(-1, *shape)


def gradient_row(loss: Callable[..., Any], *variables: Array) -> list[Array]:
    value, *gradients = value_and_grad(loss, *map(entries, variables))
    return [value, *(matrices(g, *x.shape[1:]) for g, x in zip(gradients, variables, strict=True))]


def gaussian(sigma: Array, mu: Array, x: Array) -> list[Array]:
    return gradient_row(lambda mean, covariance: models.gaussian(jnp, covariance, mean, entries(x)), mu, sigma)


def mixture(points: Array, *parameters: Array) -> list[Array]:
    """The components stay an axis, so each parameter's gradient is one sum for all of them."""

    def loglik(mean: Vector, covariance: Vector, logit: Vector) -> Array:
        prepared = models.component(jnp, mean, covariance, jax.nn.log_softmax(logit[0]))
        return jax.nn.logsumexp(models.log_density([x[:, None] for x in prepared], entries(points)), 0).sum()

    return gradient_row(loglik, *parameters)


def kalman(a: Array, c: Array, q: Array, r: Array, y: Array) -> list[Array]:
    if len(a) == 1:
        raise SitsOutError  # It is slower than the plain form, and long to compile.
    kalman = models.Kalman(jnp, a.shape[1], c.shape[1])

    def loglik(*parts: Vector) -> Array:
        # Computing a step again costs less than storing all that its gradient needs.
        step = jax.checkpoint(partial(kalman.step, kalman.model(*parts)), prevent_cse=False)
        start = [jnp.full(len(a), x, a.dtype) for x in kalman.start]
        return lax.scan(step, start, list(y.transpose(2, 1, 0)))[1].sum(0)

    return gradient_row(loglik, a, c, q, r)


def derivatives(f: Callable[[Vector], Vector], x: Vector, count: int) -> list[Vector]:
    """The gradient of each result. One pullback with unit cotangents would multiply by their zeros."""
    return [jax.grad(lambda at, i=i: f(at)[i].sum())(x) for i in range(count)]


def hessian(f: Array) -> list[Array]:
    energy, x = partial(models.energy, jnp), entries(f)
    gradient = jax.grad(lambda at: energy(at).sum())
    lower = models.lower_triangle(models.joined(derivatives(gradient, x, 9)))
    return [energy(x), matrices(gradient(x), 3, 3), matrices(models.joined(models.mirrored(lower)), 9, 9)]


def jacobian(unknowns: Array, pixel: Array) -> list[Array]:
    residual, x = partial(models.reprojection, jnp, pixel=entries(pixel)), entries(unknowns)
    return [matrices(residual(x), 2, 1), matrices(models.joined(derivatives(residual, x, 2)), 2, 12)]


TABLE: Table = {
    "gaussian": up_to(8, gaussian),
    "mixture": mixture,
    "kalman": kalman,
    "hessian": hessian,
    "jacobian": jacobian,
}
