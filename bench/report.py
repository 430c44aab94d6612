"""The Markdown tables."""

from collections.abc import Iterable
from statistics import geometric_mean

from rows import Case

TITLES = {"ream": "ream", "eigen": "Eigen", "pytorch": "PyTorch", "jax": "JAX"}
RIVALS = {
    "vs Eigen": ("eigen",),
    "vs PyTorch, JAX": ("pytorch", "jax"),
    "vs fastest": ("eigen", "pytorch", "jax"),
}

Times = dict[str, dict[str, float]]
"""Nanoseconds per matrix, by peer and then by form."""


def nanoseconds(time: float) -> str:
    return f"{time:,.{1 if time < 100 else 0}f}"


def cell(forms: dict[str, float]) -> str:
    if not forms:
        return "-"
    best = min(forms, key=lambda form: forms[form])
    return (f"({best}) " if len(forms) > 1 else "") + nanoseconds(forms[best])


def speedup(times: Times, rivals: Iterable[str]) -> float | None:
    theirs = [time for peer in rivals for time in times.get(peer, {}).values()]
    return min(theirs) / min(times["ream"].values()) if theirs and "ream" in times else None


def mean_speedups(cases: list[Times]) -> list[str]:
    """A geometric mean per group of rivals, over the cases that one of them ran."""
    ratios = [[ratio for times in cases if (ratio := speedup(times, rivals))] for rivals in RIVALS.values()]
    return [f"{geometric_mean(some):.2f}" if some else "-" for some in ratios]


def table(header: list[str], lines: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *lines, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def render(line: list[str]) -> str:
        return "| " + " | ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) + " |"

    return "\n".join(map(render, [header, rule, *lines]))


def tables(measured: dict[Case, Times], peers: list[str], missing: list[str]) -> str:
    compare = "ream" in peers and len(peers) > 1
    header = ["row", "type", "n", "batch", *(TITLES[peer] for peer in peers), *(RIVALS if compare else [])]
    lines = [
        [case.row.name, case.dtype, str(case.n), f"{case.batch:,}"]
        + ["missing" if peer in missing else cell(times.get(peer, {})) for peer in peers]
        + (mean_speedups([times]) if compare else [])
        for case, times in measured.items()
    ]
    parts = ["Nanoseconds per matrix. Where a peer has several forms, the fastest is named.", table(header, lines)]
    if compare:
        groups: dict[str, list[Times]] = {}
        for case, times in measured.items():
            groups.setdefault(case.row.name, []).append(times)
        if len(groups) > 1:
            groups["all"] = list(measured.values())
        parts += [
            "Geometric means over sizes and types of the fastest named peer's time over ream's. Above 1, ream wins.",
            table(["row", *RIVALS], [[name, *mean_speedups(cases)] for name, cases in groups.items()]),
        ]
    return "\n\n".join(parts)
