"""Builds a few of the host's tests into one program, with only the kernels that they include."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DEFINES = ["-DREAM_HAS_LAPACK", "-DREAM_HAS_ZLIB", "-DREAM_HAS_XBYAK", "-DBOOST_TEST_DYN_LINK"]
LIBRARIES = ["-lboost_unit_test_framework", "-lopenblas", "-lz", "-lstdc++", "-lm"]
ENVIRONMENT = {**os.environ, "OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
MARCH = os.environ.get("MARCH", "native")
JOBS = int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))


def install(*packages: str) -> None:
    script = '. scripts/packages.sh && install_build_packages && install_packages libboost-test-dev "$@"'
    subprocess.run(["sh", "-c", script, "sh", *packages], cwd=ROOT, check=True)


def build(
    folder: Path, tests: Sequence[str], flags: Sequence[str] = (), compiler: str = "g++", optimised: bool = False
) -> Path:
    """Kernels are always optimised, and tests on request. JOBS sets how many compilers run at once."""
    command = [*shlex.split(compiler), "-std=c++20", f"-march={MARCH}", "-fopenmp", "-Wno-psabi", *flags, *DEFINES]
    sources = [*tests, *(str(path.relative_to(ROOT)) for path in sorted(ROOT.glob("tests/support/*.cpp")))]
    scan = subprocess.check_output(["g++", *DEFINES, "-MM", "-MG", "-nostdinc", "-I.", *sources], cwd=ROOT, text=True)
    kernels = {f"tests/kernels/{name}.cpp" for name in re.findall(r"\.\./kernels/(\w+)\.hpp", scan)}
    kernels = {source for source in kernels if (ROOT / source).exists()}

    def compile_one(source: str) -> Path:
        level = "-O1" if optimised or source in kernels or "reference" in source else "-O0"
        if source.startswith("tests/optimised/"):
            level = "-O2"
        output = folder / f"{source.replace('/', '_')}.o"
        subprocess.run([*command, "-Iinclude", level, "-c", source, "-o", output], cwd=ROOT, check=True)
        return output

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        # The linker keeps the first copy of an inline function, so the optimised ones come first.
        objects = list(pool.map(compile_one, [*sorted(kernels), *sources]))
    subprocess.run([*command, *objects, *LIBRARIES, "-o", folder / "test"], cwd=ROOT, check=True)
    return folder / "test"
