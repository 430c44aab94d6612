"""One face for the C++ programs and the Python libraries. A form is one of a peer's ways to compute a row."""

import importlib
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from array_rows import SitsOutError
from build import BUILD
from cases import DISTINCT, Case
from draw import Array

ALL_CPUS = os.sched_getaffinity(0)


class Timing(NamedTuple):
    """Of some calls together, in seconds. Only the C++ peers count allocations."""

    cpu: float
    wall: float
    allocations: int = 0


@dataclass
class Form:
    name: str
    results: list[Array]
    """The first matrices of each result, in double."""
    entries: int
    """Of all the results together."""
    time: Callable[[int], Timing]


class Peer(Protocol):
    def load(self, case: Case, inputs: list[Array]) -> list[Form]:
        """The forms last until the next load. A peer that has none sits the case out."""


class Program:
    """A running C++ peer; harness.cpp describes the exchange."""

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        # OpenMP counts its CPUs as the program loads. Unbound, two threads may share one for all of a short turn.
        cpus = ALL_CPUS if threads > 1 else os.sched_getaffinity(0)
        self.process = subprocess.Popen(
            ["taskset", "--cpu-list", ",".join(map(str, cpus)), BUILD / name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true"},
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout

    def send(self, *words: object, data: bytes = b"") -> None:
        self.requests.write(" ".join(map(str, words)).encode() + b"\n" + data)

    def receive(self) -> list[str]:
        self.requests.flush()
        if not (line := self.replies.readline()):
            raise RuntimeError(f"{self.name} ended with status {self.process.wait()}")
        return line.decode().split()

    def load(self, case: Case, inputs: list[Array]) -> list[Form]:
        self.send("load", case.name, len(inputs))
        for x in inputs:
            self.send(case.count(x), *x.shape[1:], len(x), data=x.tobytes())
        return [self.receive_form(position, case.dtype) for position in range(int(self.receive()[0]))]

    def receive_form(self, position: int, dtype: str) -> Form:
        arrays, *name = self.receive()
        form = Form(" ".join(name), [], 0, partial(self.time, position))
        for _ in range(int(arrays)):
            count, rows, cols, given = map(int, self.receive())
            data = self.replies.read(given * rows * cols * np.dtype(dtype).itemsize)
            form.results.append(np.frombuffer(data, dtype).reshape(given, rows, cols).astype(np.float64))
            form.entries += count * rows * cols
        return form

    def time(self, position: int, calls: int) -> Timing:
        self.send("time", position, calls)
        cpu, wall, allocations = self.receive()
        return Timing(float(cpu), float(wall), int(allocations))


class CppPeer:
    """Starts each of its programs when first needed, and again after a failure."""

    def __init__(self, program_of: Callable[[Case], str], threads: int = 1) -> None:
        self.program_of = program_of
        self.threads = threads
        self.running: dict[str, Program] = {}

    def load(self, case: Case, inputs: list[Array]) -> list[Form]:
        name = self.program_of(case)
        if name not in self.running or self.running[name].process.poll() is not None:
            self.running[name] = Program(name, self.threads)
        return self.running[name].load(case, inputs)


def time_calls(call: Callable[[], object], calls: int) -> Timing:
    cpu, wall = time.process_time(), time.perf_counter()
    for _ in range(calls):
        call()
    return Timing(time.process_time() - cpu, time.perf_counter() - wall)


class PythonPeer:
    """A module with VERSION, `bind`, and TABLE, whose keys are "row" or "row/form"."""

    def __init__(self, name: str) -> None:
        self.module: Any = importlib.import_module(f"{name}_rows")
        self.version: str = self.module.VERSION

    def load(self, case: Case, inputs: list[Array]) -> list[Form]:
        repeated = [np.resize(x, (case.count(x), *x.shape[1:])) for x in inputs]
        forms = []
        for key, function in self.module.TABLE.items():
            row, _, name = key.partition("/")
            if row != case.name:
                continue
            try:
                call = self.module.bind(function, repeated)
                results = [np.asarray(x) for x in call()]
            except SitsOutError:
                continue
            first: list[Array] = [
                x.reshape(x.shape + (1,) * (3 - x.ndim))[:DISTINCT].astype(np.float64) for x in results
            ]
            forms.append(Form(name, first, sum(x.size for x in results), partial(time_calls, call)))
        return forms


def python_peer(name: str) -> PythonPeer | None:
    """None if the library is not installed."""
    try:
        return PythonPeer(name)
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "jax", "drjit", "casadi"):
            raise
        return None
