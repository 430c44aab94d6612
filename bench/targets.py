"""The project's speed targets, each judged as met or short."""

from collections.abc import Callable, Iterable, Iterator
from statistics import geometric_mean
from typing import NamedTuple

from cases import Trial
from results import PYTHON, RIVALS, VARIANT, Result, Run
from rows import Kind

Ratio = Callable[[Result], float | None]
LOSING = 0.9


class Verdict(NamedTuple):
    work: str
    target: str
    found: str
    met: bool | None
    """None if the run did not measure it."""


def mean_of(results: Iterable[Result], ratio: Ratio) -> float | None:
    ratios = [found for result in results if (found := ratio(result))]
    return geometric_mean(ratios) if ratios else None


def mean_speedup(results: Iterable[Result], rivals: Iterable[str] = RIVALS) -> float | None:
    return mean_of(results, lambda result: result.speedup(rivals))


def at_least(work: str, bound: float, of: str, ratio: float | None) -> Verdict:
    return Verdict(work, f"≥ {bound}× {of}", f"{ratio:.2f}×" if ratio else "", ratio >= bound if ratio else None)


def every(work: str, target: str, results: Iterable[Result], ratio: Ratio, bound: float, *, upper: bool) -> Verdict:
    """Holds each case to a bound, and names the worst."""
    found = [(value, result.case) for result in results if (value := ratio(result))]
    target = f"{'≤' if upper else '≥'} {bound}× {target}"
    if not found:
        return Verdict(work, target, "", None)
    worst, case = (max if upper else min)(found, key=lambda pair: pair[0])
    met = sum(value <= bound if upper else value >= bound for value, _ in found)
    return Verdict(work, target, f"{met} of {len(found)} cases; worst {worst:.2f}× ({case})", met == len(found))


def eval_latency(results: list[Result]) -> Verdict:
    work, target = "One 4×4 solve by `eval`", "< 1 µs, or 10× Eigen if more"
    times = [(r.times["ream"], max(1000, 10 * r.times.get("eigen", 0))) for r in results if "ream" in r.times]
    if not times:
        return Verdict(work, target, "", None)
    time, bound = max(times, key=lambda pair: pair[0] / pair[1])
    return Verdict(work, target, f"{time:,.0f} ns, {time / bound:.2f}× the bound", time < bound)


def varied(result: Result) -> float | None:
    return result.times[VARIANT] / result.times["ream"] if VARIANT in result.times else None


def two_threads(results: list[Result]) -> Verdict:
    """Two CPUs may share a core or a host, so the yardstick is what they give to plain arithmetic."""

    def gain(result: Result) -> float | None:
        return 1 / time if (time := varied(result)) else None

    def share(result: Result) -> float | None:
        return ours / result.plain_gain if (ours := gain(result)) and result.plain_gain else None

    verdict = every("Two threads", "a plain loop's gain", results, share, 0.9, upper=False)
    ours, plain = mean_of(results, gain), mean_of(results, lambda result: result.plain_gain)
    if not (ours and plain):
        return verdict
    return verdict._replace(found=f"{verdict.found}; mean gains {ours:.2f}× and the loop's {plain:.2f}×")


def compile_time(run: Run) -> Verdict:
    work, target = "Compiling a mixture and its gradients", "≤ 2× an Eigen solve and inverse"
    if not run.compile_seconds:
        return Verdict(work, target, "", None)
    ours, theirs = run.compile_seconds
    return Verdict(work, target, f"{ours / theirs:.2f}× ({ours:.1f} s and {theirs:.1f} s)", ours <= 2 * theirs)


def small_gradients(results: Iterable[Result]) -> list[Result]:
    return [r for r in usual(results) if r.case.row.kind is Kind.GRADIENT and r.case.n <= 16]


def small_operations(results: Iterable[Result]) -> list[Result]:
    return [r for r in usual(results) if r.case.row.kind is Kind.OPERATION and r.case.n <= 32]


def usual(results: Iterable[Result]) -> list[Result]:
    """Leaves out the rows of one matrix, which would credit ream with the cost of a call from Python."""
    return [r for r in results if r.case.trial is Trial.USUAL and r.case.row.batches != (1,)]


def held_to_parity(results: Iterable[Result]) -> list[Result]:
    return [r for r in results if r.case.batch >= 64 or r.case.n >= 64]


def verdicts(run: Run) -> Iterator[Verdict]:
    def named(name: str) -> list[Result]:
        return [r for r in run.results if r.case.name == name]

    def tried(trial: Trial) -> list[Result]:
        return [r for r in run.results if r.case.trial is trial]

    python = "the faster of PyTorch and JAX"
    for work, results in (("Value and gradient", run.results), ("… of which `gaussian`", named("gaussian"))):
        yield at_least(f"{work}, n ≤ 16", 20, python, mean_speedup(small_gradients(results), PYTHON))
        yield at_least(f"{work}, n ≤ 16", 6, "Eigen by hand", mean_speedup(small_gradients(results), ["eigen"]))
    for name in ("mixture", "diffusion", "diffusion_normal", "alignment"):
        yield every(f"`{name}`", python, named(name), lambda result: result.speedup(PYTHON), 8, upper=False)
    many, one = ([r for r in named("kalman") if r.case.batch == batch] for batch in (256, 1))
    yield every("`kalman`, batch 256", python, many, lambda result: result.speedup(PYTHON), 8, upper=False)
    yield every("`kalman`, batch 1", "JAX", one, lambda result: result.speedup(["jax"]), 15, upper=False)
    models = usual(run.results)
    yield at_least("Compiled models", 1.8, "Dr.Jit (geometric mean)", mean_speedup(models, ["drjit"]))
    yield every("Compiled models", "Dr.Jit in every case", models, lambda r: r.speedup(["drjit"]), 1.1, upper=False)
    yield at_least("Single operations, n ≤ 32", 3, "the fastest peer", mean_speedup(small_operations(run.results)))
    yield every(
        "Batch ≥ 64 or n ≥ 64", "the fastest peer", held_to_parity(run.results), Result.speedup, LOSING, upper=False
    )
    streams = [r for r in tried(Trial.BEYOND_CACHE) if r.case.name != "chain"]
    yield every("Cholesky and solve, n ≤ 8, beyond the cache", "the limit", streams, Result.over_limit, 2, upper=True)
    chains = [r for r in named("chain") if r.speedup(["loop"])]
    yield every("Chain", "a hand loop's time", chains, lambda r: r.times["ream"] / r.times["loop"], 1.1, upper=True)
    allocations = sum(r.allocations for r in chains)
    yield Verdict(
        "Chain, assigned", "no allocation", str(allocations) if chains else "", not allocations if chains else None
    )
    yield eval_latency(named("solve_eval"))
    yield two_threads(tried(Trial.THREADS))
    yield every("Ten times the batch", "the time", tried(Trial.TENFOLD), varied, 11, upper=True)
    yield compile_time(run)
