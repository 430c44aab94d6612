"""The scalar models in Dr.Jit's LLVM back end. Each row is frozen, so a call replays its kernels and traces nothing."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import drjit as dr
from drjit.llvm import ad

import scalar_models as models
from array_rows import Function, Table, up_to
from draw import Array
from scalar_models import Vector, dot, joined

if not dr.has_backend(dr.JitBackend.LLVM):
    raise ModuleNotFoundError("Dr.Jit finds no LLVM library", name="drjit")
VERSION: str = dr.__version__
dr.set_thread_count(1)

Tensor = Any
MIXTURE_LANES = 80
"""A multiple of the widest vector that divides the number of points."""


def items(count: int) -> Any:
    return dr.arange(ad.UInt32, count)


def packet_of(number: type) -> Any:
    return ad.ArrayXf if number is ad.Float else ad.ArrayXf64


def gathered(x: Tensor, index: Any, size: int) -> Vector:
    """The runs of `size` entries that `index` counts."""
    return list(dr.gather(packet_of(type(x.array)), x.array, index, shape=(size, dr.width(index))))


def entries(x: Tensor) -> Vector:
    return gathered(x, items(x.shape[0]), x.shape[1] * x.shape[2])


def matrices(parts: Vector, *shape: int) -> Tensor:
    number, count, flat = type(parts[0]), dr.width(parts), parts[0]
    if len(parts) > 1:
        flat = dr.empty(number, count * len(parts))
        dr.scatter(flat, packet_of(number)(*parts), items(count), mode=dr.ReduceMode.Permute)
    return dr.tensor_t(number)(flat, shape=(count, *shape))


def value_and_grad(f: Callable[..., Any], *arguments: Vector) -> list[Any]:
    """Tracing f again for each result costs nothing later, since Dr.Jit merges equal operations."""
    variables = [[type(x)(dr.detach(x)) for x in argument] for argument in arguments]
    dr.enable_grad(variables)
    value = f(*variables)
    dr.backward(value)
    return [dr.detach(value), *dr.grad(variables)]


def added(x: Vector, y: Vector) -> Vector:
    return [a + b for a, b in zip(x, y, strict=True)]


def gaussian(sigma: Tensor, mu: Tensor, x: Tensor) -> list[Tensor]:
    nll = partial(models.gaussian, dr, x=entries(x))
    value, sigma_bar, mu_bar = value_and_grad(nll, entries(sigma), entries(mu))
    return [matrices([value]), matrices(mu_bar, *mu.shape[1:]), matrices(sigma_bar, *sigma.shape[1:])]


def mixture(points: Tensor, *parameters: Tensor) -> list[Tensor]:
    """Each lane sums over its share of the points. Adding across lanes for every point would be far slower."""
    number, (count, n, _) = type(points.array), points.shape
    lanes = math.gcd(count, MIXTURE_LANES)
    copies = [gathered(x, items(lanes) // lanes, math.prod(x.shape)) for x in parameters]
    prepared = models.components(dr, *copies)

    def loglik(x: Vector, at: Vector) -> Any:
        terms = models.log_densities(at, x)
        # LLVM 15 aborts on `dr.maximum`.
        largest = reduce(lambda a, b: dr.select(a > b, a, b), dr.detach(terms))
        return models.log_sum_exp(dr, terms, largest)

    def add_point(index: Any, sums: Vector) -> tuple[Any, Vector]:
        value, gradient = value_and_grad(partial(loglik, gathered(points, index, n)), prepared)
        return index + lanes, added(sums, [value, *gradient])

    zeros = [dr.zeros(number, lanes) for _ in range(1 + len(prepared))]
    _, (value, *prepared_bar) = dr.while_loop((items(lanes), zeros), lambda index, _: index < count, add_point)
    _, *gradients = value_and_grad(lambda *x: dot(models.components(dr, *x), prepared_bar), *copies)
    shares = [matrices([value]), *(matrices(g, *x.shape) for g, x in zip(gradients, parameters, strict=True))]
    dr.eval(shares)
    return [dr.sum(share, axis=0) for share in shares]


def kalman(a: Tensor, c: Tensor, q: Tensor, r: Tensor, y: Tensor) -> list[Tensor]:
    """Dr.Jit cannot reverse this loop itself. So one loop stores the states, and another reverses step after step."""
    number, (count, steps, k) = type(y.array), y.shape
    kalman, parts = models.Kalman(dr, a.shape[1], k), [entries(x) for x in (a, c, q, r)]
    model, size, first = kalman.model(*parts), len(kalman.start), items(count) * steps

    def forward(t: Any, state: Vector, loglik: Any, history: Any) -> tuple[Any, ...]:
        for i, entry in enumerate(state):
            history.write(entry, t * size + i)
        following, term = kalman.step(model, state, gathered(y, first + t, k))
        return t + 1, following, loglik + term, history

    def zeros(length: int) -> Vector:
        return [dr.zeros(number, count) for _ in range(length)]

    start = [dr.full(number, x, count) for x in kalman.start]
    loop = (dr.zeros(ad.UInt32, count), start, dr.zeros(number, count), dr.alloc_local(number, steps * size))
    end, _, loglik, history = dr.while_loop(loop, lambda t, *_: t < steps, forward)

    def backward(after: Any, state_bar: Vector, model_bar: Vector) -> tuple[Any, ...]:
        t = after - 1

        def weighed(at: Vector, state: Vector) -> Any:
            following, term = kalman.step(at, state, gathered(y, first + t, k))
            return dot(following, state_bar) + term

        _, share, earlier_bar = value_and_grad(weighed, model, [history.read(t * size + i) for i in range(size)])
        return t, earlier_bar, added(model_bar, share)

    *_, model_bar = dr.while_loop((end, zeros(size), zeros(len(model))), lambda t, *_: t > 0, backward)
    _, *gradients = value_and_grad(lambda *x: dot(kalman.model(*x), model_bar), *parts)
    return [matrices([loglik]), *(matrices(g, *x.shape[1:]) for g, x in zip(gradients, (a, c, q, r), strict=True))]


def derivatives(f: Callable[[Vector], Vector], x: Vector, count: int) -> Vector:
    return joined(value_and_grad(lambda at, i=i: f(at)[i], x)[1] for i in range(count))


def hessian(f: Tensor) -> list[Tensor]:
    stress, x = partial(models.stress, dr), entries(f)
    second = joined(models.mirrored(models.lower_triangle(derivatives(stress, x, 9))))
    return [matrices([models.energy(dr, x)]), matrices(stress(x), 3, 3), matrices(second, 9, 9)]


def jacobian(unknowns: Tensor, pixel: Tensor) -> list[Tensor]:
    residual, x = partial(models.reprojection, dr, pixel=entries(pixel)), entries(unknowns)
    return [matrices(residual(x), 2, 1), matrices(derivatives(residual, x, 2), 2, 12)]


def freeze(function: Function, *inputs: Array) -> Callable[[], list[Tensor]]:
    tensor = ad.TensorXf if inputs[0].dtype == "float32" else ad.TensorXf64
    shapes = [x.shape for x in inputs]
    # Copies, because Dr.Jit's loads of whole vectors need its own alignment.
    arrays = [dr.copy(tensor(x).array) for x in inputs]

    def evaluated(flat: Vector) -> list[Tensor]:
        results: list[Tensor] = function(*(tensor(x, shape=shape) for x, shape in zip(flat, shapes, strict=True)))
        dr.eval(results)
        return results

    frozen = dr.freeze(evaluated)

    def call() -> list[Tensor]:
        results: list[Tensor] = frozen(arrays)
        dr.sync_thread()
        return results

    return call


TABLE: Table = {row.__name__: partial(freeze, row) for row in (mixture, kalman, hessian, jacobian)}
TABLE["gaussian"] = up_to(16, partial(freeze, gaussian))


def bind(function: Function, inputs: list[Array]) -> Any:
    return function(*inputs)
