"""Times ream and its peers on the same data, checks that they agree, and prints Markdown."""

import argparse
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path

from build import BUILD, SOURCE, Build
from cases import Case, Mode, Trial, cases_of
from measure import Judge
from peers import ALL_CPUS, CppPeer, Peer, python_peer
from report import factor, nanoseconds, summary, times_table, write_into
from results import PYTHON, SCALAR, TITLES, Run
from rows import ROWS

TYPES = {"float": "float32", "double": "float64"}
TURNS = {Mode.QUICK: (2, 0.001), Mode.DEFAULT: (3, 0.0015), Mode.FULL: (7, 0.01)}
"""How many turns each form gets, and the seconds of each."""
STORE = BUILD / "results.json"
DOCS = SOURCE.parent / "docs"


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


def positives(text: str) -> list[int]:
    return [positive(word) for word in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__, epilog=f"rows: {' '.join(ROWS)}")
    add = parser.add_argument
    add("patterns", nargs="*", metavar="ROW", help="names or shell patterns (default: every row)")
    add("--quick", dest="mode", action="store_const", const=Mode.QUICK, help="few sizes, in double")
    add("--full", dest="mode", action="store_const", const=Mode.FULL, help="every size for every row, timed longer")
    add("--sizes", type=positives, help="as in 3,8 (default: the row's own)")
    add("--batches", type=positives, help="as in 1,64 (default: the row's own)")
    add("--types", type=some_of(TYPES), help="default: float,double")
    add("--peers", type=some_of(TITLES), default=",".join(TITLES), help="default: %(default)s")
    add("--torch-compile", action="store_true", help="also give PyTorch's whole models to torch.compile")
    add("--compile", type=Path, metavar="SOURCE", help="time its compilation (default: bench/compile/mixture.cpp)")
    add("--jobs", type=positive, default=1, help="compilers to run at once (default: %(default)s)")
    add("--build-only", action="store_true", help="build the programs and stop")
    add("--update", action="store_true", help="keep the last run's results for the cases that are not run")
    add("--report-only", action="store_true", help="report the last run again")
    add("--write", action="store_true", help="rewrite docs/performance.md's tables and docs/performance.svg")
    parser.set_defaults(mode=Mode.DEFAULT)
    args = parser.parse_intermixed_args()
    for pattern in args.patterns:
        if not any(fnmatchcase(name, pattern) for name in ROWS):
            parser.error(f"no row matches '{pattern}'; the rows are {', '.join(ROWS)}")
    if args.compile and not args.compile.is_file():
        parser.error(f"there is no file {args.compile}")
    if (args.update or args.report_only) and not STORE.exists():
        parser.error(f"there is no earlier run in {STORE}")
    if args.write and not find_spec("matplotlib"):
        parser.error("--write needs Matplotlib")
    return args


def chosen_cases(args: argparse.Namespace) -> list[Case]:
    rows = [row for name, row in ROWS.items() if any(fnmatchcase(name, p) for p in args.patterns or ["*"])]
    dtypes = [TYPES[name] for name in args.types or (["double"] if args.mode is Mode.QUICK else TYPES)]
    cases = [case for row in rows for t in dtypes for case in cases_of(row, t, args.mode, args.sizes, args.batches)]
    return [case for case in cases if case.trial is not Trial.THREADS or len(ALL_CPUS) > 1]


def cpu_name() -> str:
    info = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)$", info, re.MULTILINE)
    simd = "AVX-512" if " avx512f" in info else "AVX2" if " avx2" in info else platform.machine()
    machine = ", a virtual machine" if " hypervisor" in info else ""
    return f"{model[1] if model else platform.processor()} with {simd}, {len(ALL_CPUS)} CPUs{machine}"


def describe(build: Build) -> dict[str, str]:
    blas, core = build.libraries.get("openblas"), os.environ.get("OPENBLAS_CORETYPE")
    return {
        "Processor": cpu_name(),
        "Compiler": f"{build.compiler_version}, `-O2 -march=native -DNDEBUG`",
        "ream's run-time compiler": "on" if build.has_run_time_compiler() else "off",
        "OpenBLAS, for ream and the LAPACK loop": (blas or "missing") + (f", {core} kernels" if blas and core else ""),
        "Eigen": build.libraries.get("eigen3", "missing"),
        "MKL compact": build.mkl_version() or "missing",
    }


def measure_all(args: argparse.Namespace, run: Run) -> None:
    cases, build = chosen_cases(args), Build()
    by_topic = len({case.row.topic for case in cases}) <= 2 and not args.update

    def program(peer: str) -> Callable[[Case], str]:
        if peer == "ream" and by_topic:
            return lambda case: f"ream_{case.row.topic}_{case.dtype}"
        return lambda case: f"{peer}_{case.dtype}"

    cpp = [name for name in TITLES if name in args.peers and f"{name}_float32" in build.programs]
    build.make(sorted({program(name)(case) for name in [*cpp, "loop"] for case in cases}), args.jobs)
    if args.build_only:
        sys.exit(0)
    run.setting |= describe(build)
    if "eigen3" in build.libraries and (args.compile or not (args.patterns or args.mode is Mode.QUICK)):
        run.compile_seconds = build.compile_seconds(args.compile or SOURCE / "compile/mixture.cpp")

    # After the compilers, which may use every CPU, and before the imports, which size their thread pools.
    os.sched_setaffinity(0, {max(ALL_CPUS)})
    os.environ["REAM_BENCH_TORCH_COMPILE"] = "1" if args.torch_compile else ""
    peers: dict[str, Peer] = {name: CppPeer(program(name)) for name in cpp}
    for name in (name for name in PYTHON + SCALAR if name in args.peers):
        peer = python_peer(name)
        run.setting[TITLES[name]] = peer.version if peer else "missing"
        peers |= {name: peer} if peer else {}

    judge, start = Judge(peers, program("ream"), *TURNS[args.mode]), time.monotonic()
    try:
        for i, case in enumerate(cases, 1):
            run.add(result := judge.measure(case))
            figures = [f"{peer} {nanoseconds(t)}" for peer, t in result.times.items()]
            figures += [f"limit {nanoseconds(result.limit)}", f"speed-up {factor(result.speedup())}", *result.failures]
            print(f"[{i}/{len(cases)}, {time.monotonic() - start:.0f} s] {case}: {'; '.join(figures)}", file=sys.stderr)
    finally:
        peaks = ", ".join(f"{peak / 1e9:.0f} in {dtype}" for dtype, peak in judge.peaks.items())
        run.setting["Measured peak, Gflop/s"] = peaks
        run.setting["Cases"] = f"{len(run.results):,}, each the best of up to {judge.turns} turns"
        run.save(STORE)


def main() -> int:
    args = parse_arguments()
    run = Run.load(STORE) if args.update or args.report_only else Run()
    if not args.report_only:
        measure_all(args, run)
    print(
        f"## Every case\n\nNanoseconds per item of the batch.\n\n{times_table(run.results)}\n\n{summary(run)}", end=""
    )
    if find_spec("matplotlib"):
        from plot import draw_plot

        draw_plot(run, (DOCS if args.write else BUILD) / "performance.svg")
    if args.write:
        write_into(DOCS / "performance.md", run)
    return 1 if any(result.failures for result in run.results) else 0


if __name__ == "__main__":
    sys.exit(main())
