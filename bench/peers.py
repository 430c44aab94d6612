"""One face for the C++ programs and the Python libraries. A form is one of a peer's ways to compute a row."""

import importlib
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from rows import Array, Case

SOURCE = Path(__file__).resolve().parent
BUILD = SOURCE.parent / "build-bench"


class Runner(Protocol):
    """A peer that has been given the inputs of one case."""

    def results(self) -> dict[str, list[Array]]:
        """What each form computes, in double."""

    def time(self, seconds: float) -> dict[str, float]:
        """The CPU nanoseconds that each form takes for the batch, as a mean over at least `seconds`."""


class Peer(Protocol):
    version: str

    def load(self, case: Case, inputs: list[Array], folder: Path) -> Runner | None:
        """None if the peer sits this row out. `folder` does not exist yet, and is the peer's to use."""


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}bench/run: failed ({done.returncode}): {' '.join(map(str, command))}")
    return done.stdout


def write_arrays(path: Path, arrays: list[Array]) -> None:
    with path.open("wb") as file:
        for x in arrays:
            np.array(x.shape, np.int64).tofile(file)
            x.tofile(file)


def read_arrays(path: Path) -> list[Array]:
    arrays: list[Array] = []
    with path.open("rb") as file:
        while (shape := np.fromfile(file, np.int64, 3)).size:
            arrays.append(np.fromfile(file, np.float64, int(shape.prod())).reshape(shape))
    return arrays


class Build:
    """The Meson project of the C++ peers."""

    def __init__(self) -> None:
        if not (BUILD / "build.ninja").exists():
            output_of("meson", "setup", BUILD, SOURCE)
        output_of("ninja", "-C", BUILD, "build.ninja")
        self.libraries = {found["name"]: found["version"] for found in self.introspect("--dependencies")}
        command = self.introspect("--targets")[0]["target_sources"][0]["compiler"]
        self.compiler = output_of(*command, "--version").splitlines()[0]

    @staticmethod
    def introspect(what: str) -> Any:
        return json.loads(output_of("meson", "introspect", what, BUILD))

    @staticmethod
    def compile(targets: list[str], jobs: int) -> None:
        command = ["ninja", "-C", str(BUILD), f"-j{jobs}", *targets]
        if targets and subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            sys.exit("bench/run: the build failed")


class Program:
    """One case in a C++ peer; harness.hpp describes the exchange."""

    def __init__(self, path: Path, case: Case, inputs: list[Array], folder: Path) -> None:
        folder.mkdir()
        write_arrays(folder / "inputs", inputs)
        self.folder = folder
        self.command: list[str | Path] = [path, folder, case.row.name]

    def files(self, seconds: float, kind: str) -> dict[str, Path]:
        output_of(*self.command, str(seconds))
        return {path.name.partition(".")[2]: path for path in sorted(self.folder.glob(f"{kind}.*"))}

    def results(self) -> dict[str, list[Array]]:
        return {form: read_arrays(path) for form, path in self.files(0, "results").items()}

    def time(self, seconds: float) -> dict[str, float]:
        reports = self.files(seconds, "time")
        return {form: json.loads(path.read_text())["benchmarks"][0]["cpu_time"] for form, path in reports.items()}


class CppPeer:
    def __init__(self, name: str, version: str) -> None:
        self.name = name
        self.version = version

    def target(self, case: Case) -> str | None:
        return f"{self.name}_{case.row.family}_{case.dtype}" if case.row.eigen or self.name != "eigen" else None

    def load(self, case: Case, inputs: list[Array], folder: Path) -> Runner | None:
        target = self.target(case)
        return Program(BUILD / target, case, inputs, folder) if target else None


class Calls:
    """One case in a Python peer."""

    def __init__(self, forms: dict[str, Callable[[], list[Any]]]) -> None:
        self.forms = forms

    def results(self) -> dict[str, list[Array]]:
        def as_matrices(x: Array) -> Array:
            return x.reshape(x.shape + (1,) * (3 - x.ndim))

        return {
            form: [as_matrices(np.asarray(x).astype(np.float64)) for x in call()] for form, call in self.forms.items()
        }

    def time(self, seconds: float) -> dict[str, float]:
        return {form: self.mean_time(call, seconds) for form, call in self.forms.items()}

    @staticmethod
    def mean_time(call: Callable[[], object], seconds: float) -> float:
        call()  # Warms the cache, as the C++ peers do.
        calls, elapsed, start = 0, 0, time.process_time_ns()
        while elapsed < seconds * 1e9:
            call()
            calls += 1
            elapsed = time.process_time_ns() - start
        return elapsed / calls


class PythonPeer:
    """A module with VERSION, `bind`, and ROWS keyed by "row" or "row/form"."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.version: str = module.VERSION

    def load(self, case: Case, inputs: list[Array], folder: Path) -> Runner | None:  # noqa: ARG002
        forms = {}
        for key, function in self.module.ROWS.items():
            row, _, form = key.partition("/")
            if row == case.row.name:
                forms[form] = self.module.bind(function, inputs)
        return Calls(forms) if forms else None


def cpp_peer(name: str, build: Build) -> CppPeer | None:
    """None if the library is not installed."""
    if name == "ream":
        blas = build.libraries.get("openblas")
        return CppPeer(name, f"with OpenBLAS {blas}" if blas else "without LAPACK")
    return CppPeer(name, build.libraries["eigen3"]) if "eigen3" in build.libraries else None


def python_peer(name: str) -> PythonPeer | None:
    """None if the library is not installed."""
    try:
        return PythonPeer(importlib.import_module(f"{name}_rows"))
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "jax"):
            raise
        return None
