"""The checks that take too long for CI. Each builds in build-stress/NAME, and the default is all of them.

Usage: scripts/stress [NAME...]

  programs   100,000 random programs, a quarter in each element type
  code       100,000 random item programs as machine code, against the interpreter
  passes     30,000 random programs, with the passes on and off
  poles      20,000 random second derivatives at special points, and elastic energies at many strains
  nests      20,000 random nests of loops, factorisations, maps and custom rules, under AddressSanitizer
  threads    the tests of threads, under ThreadSanitizer
  kernels    every shared test and random program on generated CUDA kernels, compiled for the host
  blocks     the tests of those kernels and of blocks, on real threads under ThreadSanitizer
  sizes      graphs of a million nodes, and arrays of more than 2^31 elements; needs 5 GB of memory and 2 of disk
  files      the readers' limits under caps on memory and time, and how the cost of a load grows
  faults     plants faults in kernels and adjoints, each of which a test must catch
  overrun    plants a read out of bounds in the adjoint of scan, which the random nests must find
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu_build import Builder
from gpu_run import Run
from nested_programs import all_pass
from planted_faults import all_are_caught, overrun_is_caught
from stress_build import ENVIRONMENT, JOBS, ROOT, build, install

STRATEGIES = ("libraries", "threads")


def passes(program: Path, *arguments: str, **variables: str) -> bool:
    command = [str(program), "--log_level=message", *arguments]
    return subprocess.run(command, env={**ENVIRONMENT, **variables}, check=False).returncode == 0


def programs(folder: Path) -> bool:
    return passes(build(folder, ["random/random_program_test.cpp"], ["-DREAM_TEST_LONG"]))


def code(folder: Path) -> bool:
    return passes(build(folder, ["codegen/x86_test.cpp"], ["-DREAM_TEST_LONG", "-O1"]))


def agreement(folder: Path) -> bool:
    return passes(build(folder, ["passes/agreement_test.cpp"]), REAM_PROGRAMS="30000")


def poles(folder: Path) -> bool:
    sources = ["random/special_points_test.cpp", "autodiff/energies_test.cpp"]
    return passes(build(folder, sources), REAM_PROGRAMS="20000", REAM_STRAINS="20")


def threads(folder: Path) -> bool:
    # LLVM's OpenMP tells the sanitizer how its threads synchronise, and GCC's does not.
    install("clang", "libomp-dev", "libclang-rt-dev")
    sources = ["host/threads_test.cpp", "host/heap.cpp"]
    flags = ["-fsanitize=thread", "-gline-tables-only"]
    # clang++ would link the sanitizer's operator new, which clashes with that of the tests.
    return passes(build(folder, sources, flags, "clang"), TSAN_OPTIONS="ignore_noninstrumented_modules=1")


def stand_in(folder: Path, tests: str, *flags: str) -> Path:
    install("liblapacke-dev", "libboost-context-dev", "tcc")
    folder.mkdir(parents=True, exist_ok=True)
    program = Builder(folder, None, flags).tests(tests, 1)
    if not all(Run(folder / "report.md", 3600, JOBS).build([program])):
        sys.exit(f"The build failed: see {folder / 'report.md'}")
    return program.path


def kernels(folder: Path) -> bool:
    program = stand_in(folder, "*")
    with ThreadPoolExecutor(JOBS) as pool:
        return all(list(pool.map(lambda strategy: passes(program, REAM_TEST_STRATEGY=strategy), STRATEGIES)))


def blocks(folder: Path) -> bool:
    compiler = "gcc -O1 -fPIC -w -ffp-contract=off -fsanitize=thread"
    program = stand_in(folder, "none", "-fsanitize=thread")
    only = "--run_test=generated_kernels:large_jobs/a_block*"
    return passes(program, only, REAM_TEST_REAL_THREADS="1", REAM_TEST_KERNEL_COMPILER=compiler)


def sizes(folder: Path) -> bool:
    sources = ["host/resources_test.cpp", "host/heap.cpp"]
    return passes(build(folder, sources, ["-DREAM_TEST_LONG", "-O1"]))


def files(folder: Path) -> bool:
    install("time")
    folder.mkdir(parents=True, exist_ok=True)
    flags = ["-std=c++20", "-O2", "-DREAM_HAS_ZLIB", "-Iinclude"]
    subprocess.run(["g++", *flags, "tests/fuzz/load.cpp", "-lz", "-o", folder / "load"], cwd=ROOT, check=True)
    return subprocess.run([sys.executable, ROOT / "tests/fuzz/limits.py", folder / "load"], check=False).returncode == 0


CHECKS = {
    "programs": programs,
    "code": code,
    "passes": agreement,
    "poles": poles,
    "nests": all_pass,
    "threads": threads,
    "kernels": kernels,
    "blocks": blocks,
    "sizes": sizes,
    "files": files,
    "faults": all_are_caught,
    "overrun": overrun_is_caught,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(CHECKS):
        sys.exit(__doc__)
    install()
    verdicts = {name: CHECKS[name](ROOT / "build-stress" / name) for name in sys.argv[1:] or CHECKS}
    print("\n".join(f"{name}: {'ok' if passed else 'FAILED'}" for name, passed in verdicts.items()))
    sys.exit(not all(verdicts.values()))
