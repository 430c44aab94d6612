"""Has Meson build a few of the host's tests as one program, for the longer checks."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = {**os.environ, "OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
JOBS = int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))


def install(*packages: str) -> None:
    script = '. scripts/packages.sh && install_build_packages && install_packages libboost-test-dev "$@"'
    subprocess.run(["sh", "-c", script, "sh", *packages], cwd=ROOT, check=True)


def build(
    folder: Path, tests: Sequence[str], flags: Sequence[str] = (), compiler: str = "g++", source: Path = ROOT
) -> Path:
    """`tests` are paths under tests/. Kernels are built at -O1, and tests at -O0 unless `flags` say otherwise."""
    options = {"tests": "true", "only": list(tests), "optimization": 1, "march": os.environ.get("MARCH", "native")}
    options |= {"cpp_args": list(flags), "cpp_link_args": [*flags, "-lstdc++", "-lm"], "b_lundef": "false"}
    again = ["--reconfigure"] if (folder / "build.ninja").exists() else []
    setup = [
        "meson",
        "setup",
        *again,
        str(folder),
        str(source),
        *(f"-D{key}={value}" for key, value in options.items()),
    ]
    subprocess.run(setup, env=os.environ | {"CXX": compiler}, check=True)
    subprocess.run(["ninja", "-C", folder, "-j", str(JOBS), "tests/partial/partial_test"], check=True)
    return folder / "tests/partial/partial_test"
