"""Turns the lines that bench/gpu prints into a table, and checks that the peers agree."""

import json
from collections.abc import Iterable
from statistics import geometric_mean

PEERS = ["libraries", "threads", "bare", "pytorch", "jax", "cupy"]
TOLERANCE = {"float32": 1e-4, "float64": 1e-10}

# Row, type, order and count.
Case = tuple[str, str, int, int]


class Timings:
    def __init__(self, lines: Iterable[str]) -> None:
        self.seconds: dict[Case, dict[str, float]] = {}
        self.sums: dict[Case, dict[str, float]] = {}
        for line in lines:
            if line.startswith('{"peer"') and line.endswith("}"):
                entry = json.loads(line)
                case = (entry["row"], entry["type"], entry["order"], entry["count"])
                self.seconds.setdefault(case, {})[entry["peer"]] = entry["seconds"]
                self.sums.setdefault(case, {})[entry["peer"]] = float(entry["sum"])

    def disagreements(self) -> list[str]:
        found = []
        for case, sums in sorted(self.sums.items()):
            first, reference = next(iter(sums.items()))
            for peer, total in sums.items():
                if not abs(total - reference) <= TOLERANCE[case[1]] * abs(reference):
                    found.append(f"{case}: {peer} has {total!r}, and {first} {reference!r}")
        return found

    def table(self) -> list[str]:
        lines = [f"| Row | Type | Order | Matrices | {' | '.join(PEERS)} |", "|---|---|" + "---:|" * (2 + len(PEERS))]
        for case, times in sorted(self.seconds.items()):
            cells = [f"{times[peer] / case[3] * 1e9:,.2f}" if peer in times else "-" for peer in PEERS]
            lines.append(f"| {' | '.join([*map(str, case), *cells])} |")
        return lines

    def summary(self) -> list[str]:
        lines = []
        for title, slow, fast, wanted in [
            ("A single operation, over the bare call (aim: 1.1 or less)", "libraries", "bare", ""),
            ("PyTorch over `libraries`, `gaussian` up to order 8 (aim: 3 or more)", "pytorch", "libraries", "gaussian"),
            ("PyTorch over `threads`, likewise (aim: 10 or more)", "pytorch", "threads", "gaussian"),
        ]:
            ratios = [
                times[slow] / times[fast]
                for (row, _, order, _), times in self.seconds.items()
                if slow in times and fast in times and (not wanted or (row == wanted and order <= 8))
            ]
            if ratios:
                spread = f"from {min(ratios):.2f} to {max(ratios):.2f}"
                lines.append(f"- {title}: geometric mean {geometric_mean(ratios):.2f}, {spread}.")
        for name in sorted({case[0] for case in self.seconds}):
            wins: dict[int, bool] = {}
            for (row, _, order, _), times in self.seconds.items():
                if row == name and {"threads", "libraries"} <= times.keys():
                    wins[order] = wins.get(order, True) and times["threads"] < times["libraries"]
            orders = ", ".join(str(order) for order in sorted(wins) if wins[order]) or "none"
            lines.append(f"- `{name}`: orders at which `threads` beat `libraries` in every case: {orders}.")
        return lines
