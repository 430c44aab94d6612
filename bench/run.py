"""Times ream and its peers on the same data, checks that they agree, and prints Markdown."""

import argparse
import os
import platform
import re
import sys
from collections.abc import Callable, Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from peers import Build, Peer, Runner, cpp_peer, python_peer
from report import TITLES, Times, nanoseconds, tables
from rows import ROWS, Array, Case, Row

TYPES = {"float": "float32", "double": "float64", "float32": "float32", "float64": "float64"}
CPP_PEERS = ("ream", "eigen")


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.lower().split(",")
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join(choices)}")
        return names

    return parse


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive integer")
    return int(text)


def parse_arguments() -> tuple[argparse.Namespace, list[Row]]:
    names = [row.name for row in ROWS]
    parser = argparse.ArgumentParser("bench/run", description=__doc__, epilog=f"rows: {' '.join(names)}")
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], metavar="ROW", help="names or shell patterns (default: every row)")
    add("--quick", action="store_true", help="fewer and shorter repetitions")
    add("--sizes", type=lambda text: [positive(n) for n in text.split(",")], help="as in 3,8 (default: the row's own)")
    add("--types", type=some_of(TYPES), default="float,double", help="default: %(default)s")
    add("--peers", type=some_of(TITLES), default=",".join(TITLES), help="default: %(default)s")
    add("--jobs", type=positive, default=1, help="compilers to run at once (default: %(default)s)")
    args = parser.parse_intermixed_args()
    for pattern in args.patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            parser.error(f"no row matches '{pattern}'; the rows are {', '.join(names)}")
    return args, [row for row in ROWS if any(fnmatchcase(row.name, pattern) for pattern in args.patterns)]


def pin_to_one_cpu() -> str:
    """Threads and processes started later inherit the choice."""
    if sys.platform != "linux":
        return "not pinned"
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    return "pinned to one CPU"


def cpu_name() -> str:
    path = Path("/proc/cpuinfo")
    info = path.read_text() if path.exists() else ""
    model = re.search(r"^model name\s*: (.*)$", info, re.MULTILINE)
    simd = "AVX-512" if " avx512f" in info else "AVX2" if " avx2" in info else platform.machine()
    return f"{model[1] if model else platform.processor()} ({simd})"


def label(peer: str, form: str) -> str:
    return f"{TITLES[peer]} ({form})" if form else TITLES[peer]


def check(case: Case, results: dict[str, list[Array]]) -> list[str]:
    """Compares everyone with the first, which is ream when it runs."""
    labels = list(results)
    return [
        f"{case}: {other} disagrees with {labels[0]}: {reason}"
        for other in labels[1:]
        if (reason := case.disagreement(results[labels[0]], results[other]))
    ]


def measure(case: Case, peers: Mapping[str, Peer], repetitions: int, seconds: float) -> tuple[Times, list[str]]:
    """The best times of a case, and its disagreements."""
    inputs = case.inputs()
    runners: dict[str, Runner] = {}
    results: dict[str, list[Array]] = {}
    times: Times = {}
    with TemporaryDirectory(prefix="ream-bench-") as folder:
        for name, peer in peers.items():
            runner = peer.load(case, inputs, Path(folder, name))
            if runner and (forms := runner.results()):
                runners[name] = runner
                results |= {label(name, form): arrays for form, arrays in forms.items()}
            elif name == "ream":
                sys.exit(f"bench/run: bench/ream/{case.row.family}.cpp has no row '{case.row.name}'")
        # Peers take turns, so a slow spell of the machine falls on all of them.
        for _ in range(repetitions):
            for name, runner in runners.items():
                best = times.setdefault(name, {})
                for form, time in runner.time(seconds).items():
                    best[form] = min(time / case.batch, best.get(form, float("inf")))
    return times, check(case, results)


def main() -> int:
    args, rows = parse_arguments()
    names = [name for name in TITLES if name in args.peers]
    dtypes = sorted({TYPES[name] for name in args.types})
    cases = [Case(row, dtype, n) for row in rows for dtype in dtypes for n in args.sizes or row.sizes]
    repetitions, seconds = (2, 0.005) if args.quick else (5, 0.02)

    found: dict[str, Peer | None] = {}
    setting = [f"CPU: {cpu_name()}"]
    if any(name in CPP_PEERS for name in names):
        build = Build()
        cpp = {name: cpp_peer(name, build) for name in names if name in CPP_PEERS}
        targets = {target for peer in cpp.values() if peer for case in cases if (target := peer.target(case))}
        build.compile(sorted(targets), args.jobs)
        found.update(cpp)
        setting.append(f"Compiler: {build.compiler}, -O2 -march=native -DNDEBUG")
    # After the build, which may use every CPU, and before the imports, which size their thread pools.
    setting.append(f"Method: one thread, {pin_to_one_cpu()}, process CPU time, best of {repetitions}")
    found.update({name: python_peer(name) for name in names if name not in CPP_PEERS})
    setting += [f"{TITLES[name]}: {peer.version if peer else 'missing'}" for name, peer in found.items()]
    peers = {name: peer for name, peer in found.items() if peer}

    measured: dict[Case, Times] = {}
    failures: list[str] = []
    for case in cases:
        times, disagreements = measure(case, peers, repetitions, seconds)
        measured[case] = times
        failures += disagreements
        figures = [f"{label(name, form)} {nanoseconds(t)}" for name in times for form, t in times[name].items()]
        print(f"{case}: {'; '.join(figures)}", file=sys.stderr)

    print("".join(f"- {line}\n" for line in setting))
    print(tables(measured, names, missing=[name for name in names if name not in peers]))
    if failures:
        print("\nFAILED: the results differ.\n", *(f"- {failure}" for failure in failures), sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
