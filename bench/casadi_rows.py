"""The scalar models in CasADi, which differentiates them and generates C. A loop in C calls that for each item."""

import ctypes
import hashlib
import math
import os
import subprocess
from collections.abc import Callable
from functools import cache, reduce
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

import scalar_models as models
from array_rows import Function, Table, up_to
from build import BUILD
from draw import Array

VERSION: str = ca.__version__
FOLDER = BUILD / "casadi"
# <tgmath.h> and the single-precision constants keep code in float from computing in double.
FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-shared", "-fPIC", "-fvisibility=hidden", "-include", "tgmath.h"]
TYPES = {"float32": ("float", ["-fsingle-precision-constant"]), "float64": ("double", [])}
LOOP = """
__attribute__((visibility("default"))) void each_item(long count, casadi_real* const* arrays) {{
    static casadi_real reals[{reals}];
    static casadi_int integers[{integers}];
    for (long i = 0; i < count; ++i) {{
        const casadi_real* inputs[{input_slots}] = {{{inputs}}};
        casadi_real* results[{result_slots}] = {{{results}}};
        item(inputs, results, integers, reals, 0);
    }}
}}
"""
MIXTURE_BLOCK = 250
"""Points that are summed apart. One running sum in float would fail the check."""

Symbolic = Any
"""A column of CasADi's expressions, or a function of such columns."""


class Traced(NamedTuple):
    item: Symbolic
    shapes: list[tuple[int, ...]]
    """Of the results for the whole batch."""


def symbols(*sizes: int) -> list[Symbolic]:
    return [ca.SX.sym(f"x{i}", size) for i, size in enumerate(sizes)]


def traced(inputs: list[Symbolic], results: list[Symbolic], name: str = "item") -> Symbolic:
    """CasADi's matrices are column-major, so a row-major result is given as its transpose."""
    return ca.Function(name, inputs, [ca.densify(ca.vec(x)) for x in results], {"cse": True})


def gaussian(sigma: Array, mu: Array, _: Array) -> Traced:
    return Traced(gaussian_item(mu.shape[1]), [(len(mu),), mu.shape, sigma.shape])


@cache
def gaussian_item(n: int) -> Symbolic:
    sigma, mu, _ = inputs = symbols(n * n, n, n)
    nll = models.gaussian(ca, *map(ca.vertsplit, inputs))
    return traced(inputs, [nll, *ca.vertsplit(ca.gradient(nll, ca.vertcat(mu, sigma)), [0, n, n + n * n])])


def mixture_point(n: int, size: int) -> Symbolic:
    """One point's log-likelihood, followed by its gradient in the `size` numbers of `models.components`."""
    x, prepared, largest = symbols(n, size, 1)
    terms = models.log_densities(ca.vertsplit(prepared), ca.vertsplit(x))
    loglik = models.log_sum_exp(ca, terms, largest)
    both = ca.vertcat(loglik, ca.gradient(loglik, prepared))
    return traced([x, prepared], [ca.substitute(both, largest, reduce(ca.fmax, terms))], "point")


def mixture(points: Array, *parameters: Array) -> Traced:
    """The whole sum is one item."""
    (count, n, _), parts = points.shape, symbols(*(x.size for x in parameters))
    prepared = ca.vcat(models.components(ca, *map(ca.vertsplit, parts)))
    bar = ca.SX.sym("bar", prepared.numel())
    prepare = traced(parts, [prepared], "prepare")
    pull_back = traced([*parts, bar], [ca.jtimes(prepared, part, bar, True) for part in parts], "pull_back")
    block, summed = math.gcd(count, MIXTURE_BLOCK), mixture_point(n, prepared.numel())
    for repeats in (block, count // block):
        summed = summed.map(repeats, [False, True], [True])
    x, *given = ca.MX.sym("x", n, count), *(ca.MX.sym("part", part.numel()) for part in parts)
    sums = summed(x, prepare(*given))
    item = ca.Function("item", [x, *given], [sums[0], *pull_back(*given, sums[1:])])
    return Traced(item, [(1,), *(x.shape for x in parameters)])


def kalman_steps(kalman: models.Kalman) -> tuple[Symbolic, Symbolic]:
    """A step, and its reverse. The reverse carries the state's cotangent and the sum of the model's."""
    size, model_size = len(kalman.start), sum(kalman.model_sizes)
    state, observed, model, bars = symbols(size, kalman.k, model_size, size + model_size)
    following, term = kalman.step(*map(ca.vertsplit, (model, state, observed)))
    gradient = ca.gradient(ca.dot(ca.vcat(following), bars[:size]) + term, ca.vertcat(state, model))
    return (
        traced([state, observed, model], [ca.vcat(following), term], "forward"),
        traced([bars, state, observed, model], [ca.vertcat(gradient[:size], bars[size:] + gradient[size:])], "reverse"),
    )


def kalman(a: Array, c: Array, q: Array, r: Array, y: Array) -> Traced:
    (_, steps, k), sizes = y.shape, [x[0].size for x in (a, c, q, r)]
    kalman, parts = models.Kalman(ca, a.shape[1], k), symbols(*sizes)
    model = ca.vcat(kalman.model(*map(ca.vertsplit, parts)))
    bar, size = ca.SX.sym("bar", model.numel()), len(kalman.start)
    pull_back = traced([*parts, bar], [ca.jtimes(model, part, bar, True) for part in parts], "pull_back")
    forward, reverse = kalman_steps(kalman)

    given, observed, start = [ca.MX.sym("part", size) for size in sizes], ca.MX.sym("y", k, steps), ca.DM(kalman.start)
    shared = traced(parts, [model], "prepare")(*given)
    states, terms = forward.mapaccum(steps)(start, observed, shared)
    history = ca.horzcat(start, states[:, :-1])
    bars = reverse.fold(steps)(ca.DM.zeros(size + bar.numel()), history[:, ::-1], observed[:, ::-1], shared)
    item = ca.Function("item", [*given, observed], [ca.sum2(terms), *pull_back(*given, bars[size:])])
    return Traced(item, [(len(a),), a.shape, c.shape, q.shape, r.shape])


def hessian_item() -> Symbolic:
    (f,) = symbols(9)
    energy = models.energy(ca, ca.vertsplit(f))
    second, first = ca.hessian(energy, f)
    return traced([f], [energy, first, second])


def jacobian_item() -> Symbolic:
    x, pixel = symbols(12, 2)
    residual = models.reprojection(ca, ca.vertsplit(x), ca.vertsplit(pixel))
    return traced([x, pixel], [ca.vcat(residual), ca.vcat([ca.gradient(entry, x) for entry in residual])])


TABLE: Table = {
    "gaussian": up_to(16, gaussian),
    "mixture": mixture,
    "kalman": kalman,
    "hessian": lambda f: Traced(hessian_item(), [(len(f),), f.shape, (len(f), 9, 9)]),
    "jacobian": lambda x, pixel: Traced(jacobian_item(), [pixel.shape, (len(x), 2, 12)]),
}


def compiled(item: Symbolic, dtype: str) -> ctypes.CDLL:
    """Kept between runs, under the hash of its source."""
    real, type_flags = TYPES[dtype]
    generator = ca.CodeGenerator("generated", {"casadi_real": real, "with_export": False})
    generator.add(item)
    sizes = [*map(item.nnz_in, range(item.n_in())), *map(item.nnz_out, range(item.n_out()))]
    starts = [f"arrays[{position}] + {size} * i" for position, size in enumerate(sizes)]
    source = generator.dump() + LOOP.format(
        reals=max(1, item.sz_w()),
        integers=max(1, item.sz_iw()),
        input_slots=item.sz_arg(),
        result_slots=item.sz_res(),
        inputs=", ".join(starts[: item.n_in()]),
        results=", ".join(starts[item.n_in() :]),
    )
    command = [os.environ.get("CC", "cc"), *FLAGS, *type_flags]
    library = FOLDER / f"{hashlib.sha256(repr((command, source)).encode()).hexdigest()[:16]}.so"
    if not library.exists():
        FOLDER.mkdir(exist_ok=True)
        text, draft = library.with_suffix(".c"), library.with_suffix(".draft")
        text.write_text(source)
        subprocess.run([*command, text, "-o", draft, "-lm"], check=True)
        draft.replace(library)
    return ctypes.CDLL(str(library))


def bind(function: Function, inputs: list[Array]) -> Callable[[], list[Array]]:
    item, shapes = function(*inputs)
    each_item = compiled(item, inputs[0].dtype.name).each_item
    arrays = [*inputs, *(np.empty(shape, inputs[0].dtype) for shape in shapes)]
    count = ctypes.c_long(inputs[0].size // item.nnz_in(0))
    pointers = (ctypes.c_void_p * len(arrays))(*(x.ctypes.data for x in arrays))

    def call() -> list[Array]:
        each_item(count, pointers)
        return arrays[len(inputs) :]

    return call
