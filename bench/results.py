"""What a run found, and its file."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cases import Case, Trial

TITLES = {
    "ream": "ream",
    "eigen": "Eigen",
    "lapack": "LAPACK loop",
    "mkl": "MKL compact",
    "loop": "Hand loop",
    "pytorch": "PyTorch",
    "jax": "JAX",
    "jax_unrolled": "JAX unrolled",
    "drjit": "Dr.Jit",
    "casadi": "CasADi",
}
RIVALS = tuple(TITLES)[1:]
PYTHON = ("pytorch", "jax")
"""As they are commonly written, on arrays."""
SCALAR = ("jax_unrolled", "drjit", "casadi")
"""The peers that compile scalar_models.py."""
VARIANT = "ream varied"
"""ream again: on two threads, or with ten times the batch."""


@dataclass
class Result:
    case: Case
    times: dict[str, float] = field(default_factory=dict)
    """Nanoseconds per item of each peer's fastest form."""
    forms: dict[str, str] = field(default_factory=dict)
    limit: float = 0
    allocations: int = 0
    """In ream's last timed calls."""
    failures: list[str] = field(default_factory=list)
    plain_gain: float = 0
    """What a loop of plain arithmetic gained from two threads, in turns with ream."""

    def fastest(self, rivals: Iterable[str] = RIVALS) -> str | None:
        return min((peer for peer in rivals if peer in self.times), key=self.times.__getitem__, default=None)

    def speedup(self, rivals: Iterable[str] = RIVALS) -> float | None:
        rival = self.fastest(rivals)
        return self.times[rival] / self.times["ream"] if rival and "ream" in self.times else None

    def over_limit(self) -> float | None:
        return self.times["ream"] / self.limit if self.limit and "ream" in self.times else None


@dataclass
class Run:
    setting: dict[str, str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    compile_seconds: list[float] = field(default_factory=list)
    """ream's source and Eigen's, if they were timed."""

    def add(self, result: Result) -> None:
        """Replaces an earlier result of the same case."""
        known = [earlier.case for earlier in self.results]
        if result.case in known:
            self.results[known.index(result.case)] = result
        else:
            self.results.append(result)

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self), default=lambda trial: trial.value))
        draft.replace(path)

    @staticmethod
    def load(path: Path) -> "Run":
        stored = json.loads(path.read_text())
        for result in stored["results"]:
            result["case"] = Case(**result["case"] | {"trial": Trial(result["case"]["trial"])})
        return Run(**stored | {"results": [Result(**result) for result in stored["results"]]})
