"""The Markdown tables."""

from collections.abc import Iterable
from pathlib import Path

from cases import Trial
from results import PYTHON, TITLES, VARIANT, Result, Run
from rows import ROWS, Kind
from targets import mean_of, mean_speedup, small_gradients, small_operations, verdicts

BEGIN, END = "<!-- bench/run --write replaces from here -->\n", "<!-- to here -->\n"


def nanoseconds(time: float | None) -> str:
    return f"{time:,.{1 if time < 100 else 0}f}" if time else "-"


def factor(ratio: float | None) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1}f}" if ratio else "-"


def table(header: list[str], lines: Iterable[list[str]], text_columns: int = 1) -> str:
    rule = ["---" if i < text_columns else "--:" for i in range(len(header))]
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *lines])


def by_row(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.case.name, []).append(result)
    return groups


def times_table(results: list[Result]) -> str:
    """Nanoseconds per item, with the name of a form where a peer has several."""
    peers = [peer for peer in TITLES if any(peer in result.times for result in results)]

    def cell(result: Result, peer: str) -> str:
        form = result.forms.get(peer)
        return (f"({form}) " if form else "") + nanoseconds(result.times.get(peer))

    def line(result: Result) -> list[str]:
        case, times = result.case, [cell(result, peer) for peer in peers]
        ends = [nanoseconds(result.limit), factor(result.speedup())]
        return [case.name, case.dtype, str(case.n), f"{case.batch:,}", *times, *ends]

    header = ["Row", "Type", "n", "Batch", *(TITLES[peer] for peer in peers), "Limit", "Speed-up"]
    return table(header, (line(result) for result in results if VARIANT not in result.times), 2)


def targets_table(run: Run) -> str:
    words = {True: "met", False: "**short**", None: "not run"}
    lines = ([v.work, v.target, words[v.met], v.found] for v in verdicts(run))
    return table(["Work", "Target", "Verdict", "Measured"], lines, 4)


def operations_table(run: Run) -> str:
    groups = by_row(run.results)

    def line(name: str) -> list[str]:
        forward, gradient = groups.get(name, []), groups.get(f"{name}_grad", [])
        if name == "gaussian":
            forward, gradient = [], forward
        ratios = [
            mean_speedup(small_operations(forward)),
            mean_speedup(r for r in forward if r.case.n >= 64),
            mean_of(small_operations(forward), Result.over_limit),
            mean_speedup(small_gradients(gradient), PYTHON),
            mean_speedup(small_gradients(gradient), ["eigen"]),
            mean_speedup(r for r in gradient if r.case.n >= 64),
        ]
        return [name, *map(factor, ratios)]

    names = [name for name, row in ROWS.items() if row.kind is Kind.OPERATION or name == "gaussian"]
    header = ["Operation", "n ≤ 32", "n ≥ 64", "Time over limit, n ≤ 32"]
    header += ["Gradient, n ≤ 16: PyTorch, JAX", "Gradient, n ≤ 16: Eigen", "Gradient, n ≥ 64"]
    return table(header, (line(name) for name in names if name in groups or f"{name}_grad" in groups))


def losses_table(run: Run) -> str:
    def line(name: str, results: list[Result], losses: list[Result]) -> list[str]:
        worst = min(losses, key=lambda result: result.speedup() or 0)
        sizes = ", ".join(map(str, sorted({result.case.n for result in losses})))
        where = f"{worst.case.dtype}, n = {worst.case.n}, batch {worst.case.batch:,}"
        rival = TITLES[worst.fastest() or ""]
        return [name, sizes, where, rival, factor(worst.speedup()), f"{len(losses)} of {len(results)}"]

    groups = by_row(r for r in run.results if r.speedup())
    losing = {name: [r for r in results if (r.speedup() or 0) < 1] for name, results in groups.items()}
    lines = (line(name, groups[name], losses) for name, losses in losing.items() if losses)
    return table(["Row", "Loses at n", "Worst case", "To", "Speed-up", "Cases lost"], lines, 4)


def summary(run: Run) -> str:
    whole = [r for r in run.results if r.case.row.kind in (Kind.WORKLOAD, Kind.OTHER)]
    streams = [r for r in run.results if r.case.trial is Trial.BEYOND_CACHE and r not in whole]
    failures = [f"- {result.case}: {failure}" for result in run.results for failure in result.failures]
    parts = [
        "## Setting",
        "\n".join(f"- {name}: {value}" for name, value in run.setting.items()),
        "## Targets",
        "A figure with no count of cases is a geometric mean over rows, sizes and types.",
        targets_table(run),
        "## Workloads and long batches",
        "Nanoseconds per item of the batch. The speed-up is the fastest peer's time over ream's.",
        times_table(whole + streams),
        "## Operations",
        "Geometric means of the speed-up, over the fastest peer unless one is named. Above 1, ream wins.",
        operations_table(run),
        "## Where ream loses",
        "Every row in which some peer is faster in some case, batches of one included.",
        losses_table(run),
    ]
    return "\n\n".join(parts + (["## Failed checks", "\n".join(failures)] if failures else [])) + "\n"


def write_into(page: Path, run: Run) -> None:
    before, _, rest = page.read_text().partition(BEGIN)
    _, marked, after = rest.partition(END)
    if not marked:
        raise SystemExit(f"bench/run: {page} lacks the comments that mark the tables")
    page.write_text(f"{before}{BEGIN}\n{summary(run)}\n{END}{after}")
