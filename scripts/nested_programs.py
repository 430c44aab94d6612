"""Runs the random nests of loops, factorisations, maps and custom rules under AddressSanitizer."""

import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stress_build import ENVIRONMENT, JOBS, ROOT, build, install

SEEDS_PER_PROCESS = 1000
# After an abort, Boost.Test names the seed. Recording the stack of each allocation would take a sixth of the time.
SANITIZER_OPTIONS = "abort_on_error=1:malloc_context_size=0"


def build_sanitized(folder: Path, flags: Sequence[str] = (), source: Path = ROOT) -> Path:
    install("clang", "libomp-dev", "libclang-rt-dev")
    sanitized = ["-fsanitize=address", "-gline-tables-only"]
    # Instrumented code is slow to inline, and the nests use only double.
    quick = ["-Dalways_inline=unused", "-DREAM_FOR_EACH_TYPE(list)=list(double)"]
    return build(folder, ["random/random_nest_test.cpp"], [*flags, *sanitized, *quick], "clang++", source)


def run_seeds(program: Path, seeds: range, **variables: str) -> subprocess.CompletedProcess[str]:
    chosen = {"REAM_FIRST_PROGRAM": str(seeds.start), "REAM_PROGRAMS": str(len(seeds))}
    return subprocess.run(
        [program, "--log_level=message", "--report_level=no", "--color_output=no"],
        env={"ASAN_OPTIONS": SANITIZER_OPTIONS, **ENVIRONMENT, **chosen, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def all_pass(folder: Path) -> bool:
    program = build_sanitized(folder)
    first = int(ENVIRONMENT.get("REAM_FIRST_PROGRAM", 0))
    seeds = range(first, first + int(ENVIRONMENT.get("REAM_PROGRAMS", 20_000)))

    def share_passes(start: int) -> bool:
        result = run_seeds(program, seeds[start : start + SEEDS_PER_PROCESS])
        print(result.stdout, end="", flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(JOBS) as pool:
        verdicts = list(pool.map(share_passes, range(0, len(seeds), SEEDS_PER_PROCESS)))
    return all(verdicts)
