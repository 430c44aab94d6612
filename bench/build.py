"""The Meson project of the C++ peers, and the timing of the compiler."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent
BUILD = SOURCE.parent / "build-bench"


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}bench/run: failed ({done.returncode}): {' '.join(map(str, command))}")
    return done.stdout


def introspect(what: str) -> Any:
    return json.loads(output_of("meson", "introspect", what, BUILD))


class Build:
    def __init__(self) -> None:
        if not (BUILD / "build.ninja").exists():
            has_mkl = Path(sys.prefix, "include/mkl_compact.h").exists()
            output_of("meson", "setup", BUILD, SOURCE, f"-Dmkl={sys.prefix if has_mkl else ''}")
        output_of("ninja", "-C", BUILD, "build.ninja")
        self.libraries = {found["name"]: found["version"] for found in introspect("--dependencies")}
        targets = introspect("--targets")
        self.programs = {target["name"] for target in targets}
        # Without a cache in front of it.
        self.compiler: str = targets[0]["target_sources"][0]["compiler"][-1]
        self.compiler_version = output_of(self.compiler, "--version").splitlines()[0]
        ream = next(target for target in targets if target["name"] == "ream_float32")
        self.ream_flags: list[str] = ream["target_sources"][0]["parameters"]

    def has_run_time_compiler(self) -> bool:
        """ream's own verdict, since Xbyak is not enough on every processor."""
        header = SOURCE.parent / "include/detail/base/target.hpp"
        return "#define REAM_WITH_COMPILER " in output_of(self.compiler, *self.ream_flags, "-dM", "-E", header)

    @staticmethod
    def mkl_version() -> str | None:
        prefix = next(option["value"] for option in introspect("--buildoptions") if option["name"] == "mkl")
        if not prefix:
            return None
        header = Path(prefix, "include/mkl_version.h").read_text()
        return ".".join(re.findall(r"#define __INTEL_MKL(?:_UPDATE)?__ +(\d+)", header))

    @staticmethod
    def make(programs: list[str], jobs: int) -> None:
        command = ["ninja", "-C", str(BUILD), f"-j{jobs}", *programs]
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            sys.exit("bench/run: the build failed")

    def compile_seconds(self, source: Path) -> list[float]:
        """The CPU time to compile `source`, and to compile the Eigen yardstick beside it."""
        flags = [self.compiler, "-std=c++20", "-O2", "-march=native", "-w", "-c", "-o", os.devnull]
        commands = [
            [*flags, f"-I{SOURCE.parent / 'include'}", str(source)],
            [*flags, *output_of("pkg-config", "--cflags", "eigen3").split(), str(SOURCE / "compile/eigen_llt.cpp")],
        ]
        compilers = [os.posix_spawnp(command[0], command, os.environ) for command in commands]
        ends = [os.wait4(compiler, 0) for compiler in compilers]
        if any(status != 0 for _, status, _ in ends):
            sys.exit(f"bench/run: {source} or its yardstick does not compile")
        return [usage.ru_utime + usage.ru_stime for *_, usage in ends]
