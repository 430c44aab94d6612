"""Builds the programs of scripts/gpu with the compilers alone, since a machine with a GPU may have nothing else."""

import os
import shlex
import subprocess
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpu_stamps import paths_in
from gpu_toolkit import SetupError, Toolkit

ROOT = Path(__file__).resolve().parent.parent
TESTS = ROOT / "tests"
BOOST_ARCHIVE = ROOT / "build-gpu-boost" / "boost-test.tar.gz"
CXX = shlex.split(os.environ.get("CXX", "g++"))
HOST_COMPILER = next(word for word in reversed(CXX) if not word.startswith("-"))

# The folders of tests/ that run on every back end.
SHARED_TESTS = ("autodiff", "expr", "ops", "passes", "random", "solvers")

Command = list[str]


def included_by(sources: Sequence[Path], *flags: str) -> list[Path]:
    result = subprocess.run([*CXX, "-std=c++20", *flags, *sources], capture_output=True, text=True, check=False)
    return paths_in(result.stdout) if result.returncode == 0 else []


def boost_headers() -> list[Path]:
    headers = included_by([TESTS / "support/main.cpp"], "-M", f"-I{ROOT / 'include'}")
    return [path for path in headers if "boost" in path.parts]


def pack_boost() -> Path:
    """Takes whole libraries, because another compiler includes other files of them."""
    headers = boost_headers()
    if not headers:
        raise SetupError("Boost.Test's headers (libboost-test-dev) are not installed here")
    base = next(path for path in headers if path.match("boost/test/unit_test.hpp")).parent.parent
    BOOST_ARCHIVE.parent.mkdir(exist_ok=True)
    with tarfile.open(BOOST_ARCHIVE, "w:gz") as archive:
        for part in sorted(
            {path.relative_to(base).parts[0] for path in headers} | {p.name for p in base.glob("*.hpp")}
        ):
            archive.add(base / part, f"boost/{part}")
    return BOOST_ARCHIVE


def boost_flags(folder: Path) -> Command:
    if BOOST_ARCHIVE.exists():
        subprocess.run(["tar", "-xzf", BOOST_ARCHIVE, "-C", folder], check=True)
        return ["-isystem", str(folder)]
    if boost_headers():
        return []
    raise SetupError(
        "Boost.Test is missing. Run `scripts/gpu --pack-boost` on a machine that has it, "
        f"and bring {BOOST_ARCHIVE.parent.name}/ along"
    )


def shares(sources: Sequence[Path], count: int) -> list[list[Path]]:
    """Groups of about equal length."""
    groups: list[list[Path]] = [[] for _ in range(min(count, len(sources)))]
    for source in sorted(sources, key=lambda path: -path.stat().st_size):
        min(groups, key=lambda group: sum(path.stat().st_size for path in group)).append(source)
    return [sorted(group) for group in groups]


@dataclass
class Program:
    """Objects are linked in this order. The optimised ones come first, so that their inline functions are kept."""

    path: Path
    objects: dict[Path, Command]
    link: Command


class Builder:
    def __init__(self, folder: Path, device_flags: Command | None, host_flags: Sequence[str] = ()) -> None:
        """Without flags for nvcc, everything is built against the stand-in, and `host_flags` reach all of it."""
        toolkit = Toolkit()
        self.folder, self.nvcc, self.stand_in = folder, toolkit.nvcc, device_flags is None
        common = ["-std=c++20", f"-I{ROOT / 'include'}", *boost_flags(folder)]
        self.host = [*CXX, *common, *host_flags, *toolkit.include_flags()]
        self.cudnn: Command = []
        self.always: dict[Path, Command] = {}
        if device_flags is None:
            self.device = [*self.host, "-DREAM_TEST_STAND_IN"]
            self.libraries = [*host_flags, "-llapacke", "-lopenblas", "-lboost_context", *toolkit.link_flags()]
            sources = [path for path in sorted(TESTS.glob("standin/*.cpp")) if not path.stem.endswith("_test")]
            self.always = self.compiled([*self.device, "-O1"], sources)
        else:
            headers = [flag.replace("-isystem", "-isystem=", 1) for flag in toolkit.include_flags()]
            self.device = [
                self.nvcc,
                *common,
                *headers,
                f"-ccbin={HOST_COMPILER}",
                "-Werror=all-warnings",
                *device_flags,
            ]
            self.device += ["-x", "cu"]
            self.libraries = toolkit.link_flags("cusolver", "cublas", "cudart")
            if toolkit.find("include/cudnn.h") and toolkit.library("cudnn"):
                self.cudnn = toolkit.link_flags("cudnn")

    def compiled(self, compiler: Command, sources: Sequence[Path]) -> dict[Path, Command]:
        objects = {source: self.folder / f"{source.parent.name}-{source.stem}.o" for source in sources}
        return {
            made: [*compiler, "-MD", "-MF", str(made.with_suffix(".d")), "-c", str(source), "-o", str(made)]
            for source, made in objects.items()
        }

    def program(self, name: str, objects: dict[Path, Command], *libraries: str) -> Program:
        path, objects = self.folder / name, objects | self.always
        link = [*CXX, *map(str, objects), "-o", str(path), "-pthread", *self.libraries, *libraries, "-ldl"]
        return Program(path, objects, link)

    def probes(self) -> Program:
        return self.program("probes", self.compiled(self.host, [TESTS / "gpu/probes.cpp"]))

    def smoke_test(self) -> Program:
        return self.program("smoke", self.compiled(self.device, [TESTS / "gpu/smoke.cpp"]))

    def benchmark(self) -> Program:
        level = "-O0" if self.stand_in else "-O2"
        return self.program("measure", self.compiled([*self.device, level], [ROOT / "bench/gpu/measure.cpp"]))

    def tests(self, pattern: str, jobs: int) -> Program:
        support = sorted(TESTS.glob("support/*.cpp"))
        scan = ("-MM", "-MG", "-nostdinc", f"-I{TESTS}", "-DREAM_TEST_STAND_IN")
        plain = [path for path in support if all(p.name != "backend.hpp" for p in included_by([path], *scan))]
        patterns = [*(f"{folder}/{pattern}.cpp" for folder in SHARED_TESTS), "optimised/*.cpp", "cuda/*.cpp"]
        bodies = [source for each in patterns for source in sorted(TESTS.glob(each))]
        bodies += [path for path in support if path not in plain]
        # A device has only the kernels whose headers its tests include.
        headers = {path.resolve() for path in included_by(bodies, *scan)}
        kernels = [path for path in sorted(TESTS.glob("kernels/*.cpp")) if path.with_suffix(".hpp") in headers]
        plain += [TESTS / "gpu/skip.cpp", *([TESTS / "gpu/cudnn_test.cpp"] if self.cudnn else [])]
        objects = self.compiled([*self.host, "-O1"], plain)
        for name, sources in (("kernels", kernels), ("tests", bodies)):
            flags = ["-O1"] if self.stand_in and name == "kernels" else []
            for number, group in enumerate(shares(sources, jobs)):
                unit = self.folder / f"{name}{number}.cpp"
                unit.write_text("".join(f'#include "{source}"\n' for source in group))
                objects |= self.compiled([*self.device, *flags], [unit])
        return self.program("tests", objects, *self.cudnn)
