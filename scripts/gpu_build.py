"""Builds the programs of scripts/gpu with the compilers alone, since a machine with a GPU may have nothing else."""

import os
import re
import shlex
import shutil
import subprocess
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unity import SHARED_TESTS, write_unit

ROOT = Path(__file__).resolve().parent.parent
TESTS = ROOT / "tests"
BOOST_ARCHIVE = ROOT / "build-gpu-boost" / "boost-test.tar.gz"
CXX = shlex.split(os.environ.get("CXX", "g++"))

Command = list[str]


class SetupError(Exception):
    """Something that the build needs is missing."""


def included_by(sources: Sequence[Path], *flags: str) -> list[Path]:
    result = subprocess.run([*CXX, "-std=c++20", *flags, *sources], capture_output=True, text=True, check=False)
    words = re.split(r"(?<!\\)\s+", result.stdout.replace("\\\n", " ")) if result.returncode == 0 else []
    return [Path(word.replace("\\ ", " ")) for word in words if word and not word.endswith(":")]


def boost_headers() -> list[Path]:
    return [path for path in included_by([TESTS / "support/main.cpp"], "-M") if "boost" in path.parts]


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
    def __init__(self, folder: Path, device_flags: Command | None) -> None:
        """Without flags for nvcc, everything is built against the stand-in."""
        nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
        if nvcc is None:
            raise SetupError("nvcc was not found")
        self.folder, self.nvcc, self.stand_in = folder, nvcc, device_flags is None
        toolkit = Path(nvcc).resolve().parent.parent
        common = ["-std=c++20", f"-I{ROOT / 'include'}", *boost_flags(folder)]
        headers = [path for path in (toolkit / "include", toolkit / "include/cccl") if path != Path("/usr/include")]
        self.host = [*CXX, *common, *(f"-isystem{path}" for path in headers)]
        self.has_cudnn = False
        self.always: dict[Path, Command] = {}
        if device_flags is None:
            self.device = [*self.host, "-DREAM_TEST_STAND_IN"]
            self.libraries = ["-llapacke", "-lopenblas"]
            sources = [path for path in sorted(TESTS.glob("standin/*.cpp")) if not path.stem.endswith("_test")]
            self.always = self.compiled(self.device, sources)
        else:
            self.device = [nvcc, *common, f"-ccbin={CXX[-1]}", "-Werror=all-warnings", *device_flags, "-x", "cu"]
            folders = [path for path in (toolkit / "lib64", toolkit / "lib") if path.is_dir()]
            self.libraries = [flag for path in folders for flag in (f"-L{path}", f"-Wl,-rpath,{path}")]
            self.libraries += ["-lcusolver", "-lcublas", "-lcudart"]
            found = included_by([TESTS / "gpu/cudnn_test.cpp"], "-M", *self.host[len(CXX) :])
            trial = [*CXX, "-shared", "-o", str(folder / "trial.so"), *self.libraries, "-lcudnn"]
            self.has_cudnn = bool(found) and subprocess.run(trial, capture_output=True, check=False).returncode == 0

    def compiled(self, compiler: Command, sources: Sequence[Path]) -> dict[Path, Command]:
        objects = {source: self.folder / f"{source.parent.name}-{source.stem}.o" for source in sources}
        return {made: [*compiler, "-c", str(source), "-o", str(made)] for source, made in objects.items()}

    def program(self, name: str, objects: dict[Path, Command], *libraries: str) -> Program:
        path, objects = self.folder / name, objects | self.always
        link = [*CXX, *map(str, objects), "-o", str(path), "-pthread", *self.libraries, *libraries]
        return Program(path, objects, link)

    def probes(self) -> Program:
        return self.program("probes", self.compiled(self.host, [TESTS / "gpu/probes.cpp"]))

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
        plain += [TESTS / "gpu/skip.cpp", *([TESTS / "gpu/cudnn_test.cpp"] if self.has_cudnn else [])]
        objects = self.compiled([*self.host, "-O1"], plain)
        for name, sources in (("kernels", kernels), ("tests", bodies)):
            flags = ["-O1"] if self.stand_in and name == "kernels" else []
            for number, group in enumerate(shares(sources, jobs)):
                unit = self.folder / f"{name}{number}.cpp"
                write_unit(unit, group)
                objects |= self.compiled([*self.device, *flags], [unit])
        return self.program("tests", objects, *(["-lcudnn"] if self.has_cudnn else []))
