"""Builds the CUDA back end, and runs a smoke test, probes, a benchmark and the suite, writing a report as it goes.

It needs nvcc, g++ and Boost.Test's headers, and no network. A second run builds only what the first left, or what has
changed. The status is 0 if all passed, and 77 if there is no GPU.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gpu_stamps
from gpu_build import ROOT, Builder, Command, Program, pack_boost
from gpu_table import Timings
from gpu_toolkit import SetupError, Toolkit

NOT_HERE = 77
THREADS = "REAM_TEST_STRATEGY=threads"
BY_NODES = "REAM_TEST_NODE_BY_NODE=1"


@dataclass
class Outcome:
    """The status is None if time ran out."""

    status: int | None
    output: str

    def verdict(self) -> str:
        return {0: "passed", None: "FAILED: out of time"}.get(self.status, f"FAILED: status {self.status}")


class Run:
    """The report is rewritten after every part, so whatever ends the run leaves one."""

    def __init__(self, report: Path, seconds: float, jobs: int) -> None:
        self.report, self.jobs = report, jobs
        self.start = time.monotonic()
        self.seconds = seconds
        self.heading: list[str] = []
        self.parts: list[str] = []
        self.details: list[str] = []
        self.failed = False

    def execute(self, command: Command, share: float = 1) -> Outcome:
        """No command may take more than its share of the whole time."""
        seconds = min(share * self.seconds, self.start + self.seconds - time.monotonic())
        if seconds <= 0:
            return Outcome(None, "")
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=seconds)[0]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return Outcome(None, process.communicate()[0])
        return Outcome(process.returncode, output)

    def execute_all(self, commands: Sequence[Command], share: float = 1) -> list[Outcome]:
        with ThreadPoolExecutor(self.jobs) as pool:
            return list(pool.map(lambda command: self.execute(command, share), commands))

    def note(self, part: str, verdict: str, log: str = "") -> None:
        self.failed |= verdict.startswith("FAILED")
        self.parts.append(f"| {part} | {verdict} | {time.monotonic() - self.start:.0f} |")
        print(self.parts[-1], flush=True)
        if log and verdict.startswith("FAILED"):
            lines = log.splitlines()
            shown = lines if len(lines) <= 200 else [*lines[:150], "...", *lines[-50:]]
            self.details += ["", f"## {part}", "", "```text", *shown, "```"]
        self.write()

    def write(self) -> None:
        table = ["| Part | Result | Seconds from the start |", "|---|---|---:|", *self.parts]
        self.report.write_text("\n".join(["# ream on a GPU", "", *self.heading, "", *table, *self.details]) + "\n")

    def make(self, made: Path, command: Command) -> Outcome:
        if gpu_stamps.is_current(made, command):
            return Outcome(0, "")
        gpu_stamps.forget(made)
        outcome = self.execute(command)
        if outcome.status == 0:
            gpu_stamps.remember(made, command)
        return outcome

    def build(self, programs: Sequence[Program]) -> list[bool]:
        due = {made: command for p in programs for made, command in p.objects.items()}
        with ThreadPoolExecutor(self.jobs) as pool:
            done = dict(zip(due, pool.map(self.make, due, due.values()), strict=True))
        built = []
        for program in programs:
            faults = [done[made] for made in program.objects if done[made].status != 0]
            outcome = faults[0] if faults else self.execute(program.link)
            self.note(f"Building `{program.path.name}`", outcome.verdict(), outcome.output)
            built.append(outcome.status == 0)
        return built


def describe(run: Run, builder: Builder) -> list[str]:
    commands = [
        ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"],
        [builder.nvcc, "--version"],
        ["git", "-C", str(ROOT), "describe", "--always", "--dirty"],
    ]
    outcomes = {Path(c[0]).name: run.execute(c, 0.02) for c in commands if shutil.which(c[0])}
    lines = [f"- {name}: {o.output.strip().splitlines()[-1]}" for name, o in outcomes.items() if o.status == 0]
    if builder.stand_in:
        lines.insert(0, "**This run used the stand-in and a CPU. It says nothing about any GPU.**\n")
    return lines


def smoke_test(run: Run, program: Path) -> None:
    outcome = run.execute([str(program)], 0.1)
    run.details += ["", "## The opening example", "", *(f"- {line}" for line in outcome.output.splitlines())]
    run.note("Smoke test", outcome.verdict())


def test(run: Run, builder: Builder, program: Path, all_generated: bool) -> None:
    """Each suite has a process, since one spends its time waiting for the GPU or for NVRTC."""
    suite = [str(program), "--report_level=short", "--color_output=no"]
    listing = run.execute([str(program), "--list_content"])
    every = re.findall(r"^(\S+)\*$", listing.output, re.MULTILINE)
    if not every:
        run.note("Listing the tests", listing.verdict() if listing.status != 0 else "FAILED: no suite", listing.output)
        return

    def each(names: Sequence[str], *start: str) -> list[Command]:
        return [[*start, *suite, f"--run_test={name}"] for name in names]

    values, kernels = ["device_values"], ["generated_kernels"]
    parts = {
        "Tests of generated kernels": each(kernels),
        "Tests, in chunks": each(values, "env", BY_NODES, "REAM_TEST_SCRATCH_LIMIT=100000"),
    }
    beside_nvcc = str(Path(builder.nvcc).with_name("compute-sanitizer"))
    sanitizer = None if builder.stand_in else shutil.which("compute-sanitizer") or shutil.which(beside_nvcc)
    if sanitizer:
        check = [sanitizer, "--tool=memcheck", "--error-exitcode=1", "--report-api-errors=no"]
        check += ["--track-stream-ordered-races=all"]
        races = [sanitizer, "--tool=racecheck", "--error-exitcode=1"]
        parts["compute-sanitizer, contexts and graphs"] = each(["device_context"], *check)
        parts["compute-sanitizer, on the libraries"] = each(values, "env", BY_NODES, *check)
        parts["compute-sanitizer, a thread per matrix"] = each(values, "env", BY_NODES, THREADS, *check)
        parts["compute-sanitizer, generated kernels"] = each(kernels, *check)
        parts["compute-sanitizer, races in shared memory"] = each(kernels, *races)
    parts["Tests, node by node on the libraries"] = each(every, "env", BY_NODES)
    parts["Tests, node by node with a thread per matrix"] = each(every, "env", BY_NODES, THREADS)
    if all_generated:
        parts["All tests on generated kernels"] = each(every)
        parts["All tests on generated kernels, under `threads`"] = each(every, "env", THREADS)
    with ThreadPoolExecutor(run.jobs) as pool:
        started = {part: [pool.submit(run.execute, c) for c in commands] for part, commands in parts.items()}
        for part, futures in started.items():
            outcomes = [future.result() for future in futures]
            faults = [outcome for outcome in outcomes if outcome.status != 0]
            verdict = faults[0].verdict() if faults else "passed"
            counts = [re.search(r"(\d+) test cases? out of \d+ passed", outcome.output) for outcome in outcomes]
            passed = sum(int(count[1]) for count in counts if count)
            lines = dict.fromkeys(line for fault in faults for line in fault.output.splitlines())
            run.note(part, f"{verdict} ({passed} cases passed)", "\n".join(lines))
    if not sanitizer:
        run.note("compute-sanitizer", "not run: it needs a GPU" if builder.stand_in else "not run: it was not found")
    if not builder.cudnn:
        run.note("The RNN offsets of cuDNN", "not run: no cuDNN to build against")


def probe(run: Run, program: Path, names: Sequence[str]) -> None:
    run.details += ["", "## What the libraries do", "", "| Probe | Observed |", "|---|---|"]
    outcomes = run.execute_all([[str(program), name] for name in names], 0.06)
    for name, outcome in zip(names, outcomes, strict=True):
        ending = "no answer in time" if outcome.status is None else f"ended with status {outcome.status}"
        run.details.append(f"| `{name}` | {outcome.output.splitlines()[-1] if outcome.status == 0 else ending} |")
    run.note("Probes of cuSOLVER and cuBLAS", f"{sum(o.status == 0 for o in outcomes)} of {len(names)} answered")


def benchmark(run: Run, program: Path, stand_in: bool) -> None:
    sizes = [(n, count) for n in (3, 8, 16, 32) for count in (1024, min(1 << 16, (1 << 22) // n**2))]
    cases = [
        str(x) for size in ([(3, 40), (8, 40)] if stand_in else sizes) for t in (32, 64) for x in (f"float{t}", *size)
    ]
    arguments = ["0.001" if stand_in else "0.02", *cases]
    # NVRTC 13 keeps what it has compiled on disk, so this lets all cores do what would take most of the timed run.
    run.execute_all([[str(program), "0", *cases[k : k + 3]] for k in range(0, len(cases), 3)], 0.15)
    python = os.environ.get("REAM_BENCH_PYTHON", sys.executable)
    peers = ["env", "XLA_PYTHON_CLIENT_PREALLOCATE=false", python, str(ROOT / "bench/gpu/gpu_peers.py")]
    commands = {"ream and the bare calls": [str(program), *arguments]}
    commands |= {name: [*peers, name, "cpu" if stand_in else "cuda", *arguments] for name in ("pytorch", "cupy", "jax")}
    lines: list[str] = []
    for name, command in commands.items():
        outcome = run.execute(command, 0.2)
        lines += outcome.output.splitlines()
        log = [line for line in outcome.output.splitlines() if not line.startswith('{"peer"')]
        verdict = outcome.verdict()
        if command[0] == "env" and outcome.status != 0:
            # A peer's trouble is no fault of ream's.
            reason = "out of time" if outcome.status is None else (log or ["no message"])[-1][:200]
            verdict = f"{'not run' if outcome.status == NOT_HERE else 'incomplete'}: {reason}"
        run.note(f"Timing {name}", verdict, "\n".join(log))
    timings = Timings(lines)
    run.details += ["", "## Nanoseconds per matrix", "", *timings.summary(), "", *timings.table()]
    faults = timings.disagreements() if timings.sums else ["nothing was measured"]
    run.note("The timed results agree", "FAILED" if faults else "passed", "\n".join(faults))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gpu", description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "build-gpu", help="to build in; default: %(default)s")
    parser.add_argument("--report", type=Path, help="default: report.md in the folder")
    parser.add_argument("--seconds", type=float, default=570, help="all parts end by then; default: %(default)s")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--tests", default="*", metavar="GLOB", help="of the shared tests' files, without .cpp")
    parser.add_argument("--arch", metavar="80,90", help="build for these, and not for the GPU that is here")
    parser.add_argument("--unoptimised", action="store_true", help="device code: quicker to build, useless to time")
    parser.add_argument("--build-only", action="store_true", help="needs no GPU, given --arch or --unoptimised")
    parser.add_argument("--suite-only", action="store_true", help="leave out the smoke test, probes and benchmark")
    parser.add_argument("--all-generated", action="store_true", help="also run every test through NVRTC, which is slow")
    parser.add_argument("--stand-in", action="store_true", help="try every part on the CPU; needs LAPACKE and OpenBLAS")
    parser.add_argument("--pack-boost", action="store_true", help="pack Boost.Test for a machine without it, and stop")
    options = parser.parse_args()
    if options.arch is not None and not re.fullmatch(r"\d+(,\d+)*", options.arch):
        parser.error("--arch takes numbers, as in 80,90")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    options.folder = options.folder.resolve()
    options.report = options.report or options.folder / "report.md"
    return options


def device_flags(options: argparse.Namespace) -> Command:
    flags = []
    if options.unoptimised:
        known = subprocess.run([Toolkit().nvcc, "--help"], capture_output=True, text=True, check=False).stdout
        flags = ["--Ofast-compile=max" if "--Ofast-compile" in known else "-Xcicc=-O0"]
    if options.arch is None:
        # PTX for the oldest architecture runs on every GPU, and needs no assembler.
        return [*flags, "-gencode=arch=compute_75,code=compute_75" if options.unoptimised else "-arch=native"]
    numbers = sorted(options.arch.split(","), key=int)
    return [*flags, f"-arch=compute_{numbers[0]}", f"-code={','.join(f'sm_{n}' for n in numbers)}"]


def main(options: argparse.Namespace) -> int:
    if options.pack_boost:
        print(pack_boost())
        return 0
    options.folder.mkdir(parents=True, exist_ok=True)
    options.report.parent.mkdir(parents=True, exist_ok=True)
    run = Run(options.report, options.seconds, options.jobs)
    builder = Builder(options.folder, None if options.stand_in else device_flags(options))
    run.heading = describe(run, builder)
    print(f"The report goes to {options.report}", flush=True)

    # The probes build in seconds, and say whether the rest is worth building.
    probes = builder.probes()
    if not all(run.build([probes])):
        return 1
    listing = run.execute([str(probes.path)])
    if listing.status != 0 and not options.build_only:
        absent = listing.status == NOT_HERE
        run.note("Finding a GPU", listing.output.strip() if absent else listing.verdict(), listing.output)
        return NOT_HERE if absent else 1

    # All at once, since the benchmark alone keeps one core busy for minutes.
    tests = builder.tests(options.tests, options.jobs)
    measure, smoke = builder.benchmark(), builder.smoke_test()
    programs = [tests] if options.suite_only else [measure, smoke, tests]
    built = [program for program, is_built in zip(programs, run.build(programs), strict=True) if is_built]
    if options.build_only:
        return int(run.failed)
    if smoke in built:
        smoke_test(run, smoke.path)
    if not options.suite_only:
        probe(run, probes.path, listing.output.split())
    if measure in built:
        benchmark(run, measure.path, builder.stand_in)
    if tests in built:
        test(run, builder, tests.path, options.all_generated)
    return int(run.failed)


if __name__ == "__main__":
    try:
        sys.exit(main(parse()))
    except SetupError as error:
        sys.exit(f"scripts/gpu: {error}")
